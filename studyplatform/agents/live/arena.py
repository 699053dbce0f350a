"""The agents' sessions in this process, kept from crowding out the people who play here."""

import asyncio
import functools
import time

from django.conf import settings

from studyplatform.agents.denials import Invalid, TooFast
from studyplatform.agents.live.session import Answer, Command, NoSuchRun, Session
from studyplatform.agents.models.cards import new_guid
from studyplatform.engine.contract import RESET
from studyplatform.engine.pool import EnginePool
from studyplatform.play.live.errands import see_through, spawn
from studyplatform.play.live.host import get_host

# Beyond these a live game is dropped, and rebuilt from the log if its agent comes back.
MAX_LIVE_GAMES = 300
_SWEEP_SECONDS = 30
_LONGEST_WAIT_SECONDS = 2


class Arena:
    def __init__(self) -> None:
        self._pool = EnginePool(settings.ENGINE_WORKERS, settings.STEP_TIMEOUT, background=True)
        self._sessions: dict[str, Session] = {}
        self._next_turn = 0.0
        spawn(self._keep_sweeping())

    async def perform(self, command: Command, guid: str) -> Answer:
        await self._wait_for_turn()
        return await see_through(self._perform(command, guid))

    async def _perform(self, command: Command, guid: str) -> Answer:
        may_start = command.action.id == RESET and command.card_id
        if guid:
            try:
                return await self._session(guid).act(command)
            except NoSuchRun:
                if not may_start:
                    raise
        if command.action.id != RESET:
            raise Invalid("missing `guid` for any action other than RESET")
        if not may_start:
            raise Invalid("missing `card_id`. Open a scorecard before the first RESET.")
        return await self._session(new_guid()).start(command)

    def _session(self, guid: str) -> Session:
        if guid not in self._sessions:
            self._make_room()
            self._sessions[guid] = Session(guid, self._pool)
        return self._sessions[guid]

    async def _wait_for_turn(self) -> None:
        """While people play in this process, all agents together go at a set pace."""
        if not get_host().has_players:
            return
        now = time.monotonic()
        wait = self._next_turn - now
        if wait > _LONGEST_WAIT_SECONDS:
            raise TooFast("People are playing, and too many agents are waiting.", wait)
        self._next_turn = max(now, self._next_turn) + 1 / settings.AGENT_PACE
        if wait > 0:
            await asyncio.sleep(wait)

    def _make_room(self) -> None:
        if len(self._sessions) >= MAX_LIVE_GAMES:
            resting = [each for each in self._sessions.values() if not each.busy]
            if resting:
                self._drop(min(resting, key=lambda each: (each.has_game, each.used_at)))

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            long_ago = time.monotonic() - 60 * settings.CARD_IDLE_MINUTES
            for session in list(self._sessions.values()):
                if session.used_at < long_ago and not session.busy:
                    self._drop(session)

    def _drop(self, session: Session) -> None:
        self._sessions.pop(session.guid).release()


@functools.cache
def get_arena() -> Arena:
    """This process's arena. The first call must come from the server's event loop."""
    return Arena()
