"""A run's live game: rebuilt from the log whenever it is missing or out of step."""

import asyncio
from collections.abc import Awaitable, Callable

from studyplatform.engine.contract import Action, GameFault, Outcome
from studyplatform.engine.pool import EnginePool, LiveGame
from studyplatform.engine.process import WorkerLost
from studyplatform.engine.replay import rebuild
from studyplatform.play.live.database import in_database
from studyplatform.play.queries import recipe_of
from studyplatform.play.refusals import Refusal, Refused

_ATTEMPTS = 5


class GameCache:
    def __init__(self, pool: EnginePool, run_id: int) -> None:
        self._pool = pool
        self._run_id = run_id
        self._game: asyncio.Future[LiveGame] | None = None
        self._number = 0  # the last action that the live game has taken

    async def open(self) -> Outcome:
        async def attempt() -> Outcome:
            self.discard()
            recipe = await in_database(recipe_of, self._run_id, 0)
            game, opening = await self._pool.open(recipe.blueprint, recipe.seed)
            self._game, self._number = asyncio.get_running_loop().create_future(), 0
            self._game.set_result(game)
            return opening

        return await self._with_retries(attempt)

    async def step(self, number: int, action: Action) -> Outcome:
        """Take action `number`. If it is then not stored, call `discard`."""

        async def attempt() -> Outcome:
            game = await self.prepare(number - 1)
            outcome = await game.step(action)
            self._number = number
            return outcome

        return await self._with_retries(attempt)

    def prepare(self, number: int) -> asyncio.Future[LiveGame]:
        """Begin to bring the game to where it stood after action `number`, if it is not there."""
        if self._game is None or self._number != number:
            self.discard()
            self._game, self._number = asyncio.create_task(self._rebuild(number)), number
        return self._game

    def discard(self) -> None:
        game, self._game = self._game, None
        if game and not game.cancel() and not game.cancelled() and not game.exception():
            game.result().close()

    async def _rebuild(self, number: int) -> LiveGame:
        recipe = await in_database(recipe_of, self._run_id, number)
        return await rebuild(self._pool, recipe.blueprint, recipe.seed, recipe.log)

    async def _with_retries(self, attempt: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """A game is at fault only when it fails twice. Losing its worker is not held against it."""
        has_failed = False
        for _ in range(_ATTEMPTS):
            try:
                return await attempt()
            except WorkerLost:
                self.discard()
            except GameFault:
                self.discard()
                if has_failed:
                    raise
                has_failed = True
        raise Refused(Refusal.RETRY)
