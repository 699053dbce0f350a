"""One player's socket: its handshake, and the passing of messages to and from the host."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self
from urllib.parse import parse_qsl

from autobahn.exception import Disconnected
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.conf import settings
from django.http import parse_cookie
from django.http.request import split_domain_port, validate_host
from django.urls import path, re_path
from django.utils import timezone

from studyplatform.play.live.background import in_database, spawn
from studyplatform.play.live.contact import PULSE, Contact
from studyplatform.play.live.heartbeat import is_in_outage
from studyplatform.play.live.host import get_host
from studyplatform.play.queries import RunStatus, find_own_run
from studyplatform.play.refusals import Refusal, Refused
from studyplatform.play.services import runs
from studyplatform.play.services.arrivals import Arrival
from studyplatform.portal.sockets import outgoing
from studyplatform.portal.sockets.incoming import Hidden, MessageBucket, Ping, parse_message
from studyplatform.studies.cookies import browser_token

_EVERY_SECONDS = 4
_TIMES = 15  # after that this server may be stuck, and the client had better try another


@contextmanager
def keep_alive(say: Callable[[], Coroutine[Any, Any, None]]) -> Iterator[None]:
    """Tells a waiting client that its link is alive.

    Taking silence for a dead link, it would reconnect, and another server would rebuild its game
    too. A crowd that does so keeps the servers busy for several times as long.
    """
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def remind(times_left: int) -> None:
        nonlocal timer
        spawn(say())
        if times_left > 1:
            timer = loop.call_later(_EVERY_SECONDS, remind, times_left - 1)

    timer = loop.call_later(_EVERY_SECONDS, remind, _TIMES)
    try:
        yield
    finally:
        timer.cancel()


_TAB = re.compile(r"[0-9A-Za-z_-]{8,40}")


@dataclass(frozen=True)
class Handshake:
    is_same_origin: bool
    browser_token: str
    tab: str  # empty if missing or malformed
    is_reconnecting: bool
    has_pulse: bool  # it promises to ping whenever it has nothing else to say

    @classmethod
    def of(cls, scope: Mapping[str, Any]) -> Self:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
        tab = query.get("tab", "")
        return cls(
            is_same_origin=_is_same_origin(headers.get(b"origin"), headers.get(b"host", "")),
            browser_token=browser_token(parse_cookie(headers.get(b"cookie", ""))),
            tab=tab if _TAB.fullmatch(tab) else "",
            is_reconnecting=query.get("reconnect") == "1",
            has_pulse=query.get("pulse") == "1",
        )


def _is_same_origin(origin: str | None, host: str) -> bool:
    """Stricter than Channels' validator, which would let in any other port of an allowed host.

    Browsers always send an origin. A script that sends none carries nobody else's cookie.
    """
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        return False
    return origin in (None, f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)


REFUSED_CLOSE_CODE = 4000
RESTARTING_CLOSE_CODE = 4012  # Daphne will not send the standard 1012
_MAX_REFUSALS_IN_A_ROW = 200
_FINAL_REFUSALS = (Refusal.TAKEN_OVER, Refusal.NOT_YOURS)
_HIDDEN_REPORTS_PER_SECOND = 1  # each is a commit of its own


class _Consumer(AsyncWebsocketConsumer):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Channels' own loop makes a task for each message, and hops to a thread that all share."""
        self.scope, self.base_send = scope, send
        while (message := await receive())["type"] != "websocket.disconnect":
            await getattr(self, message["type"].replace(".", "_"))(message)

    async def server_draining(self, message: dict[str, Any]) -> None:
        await self.close(RESTARTING_CLOSE_CODE)


class NowhereConsumer(_Consumer):
    async def connect(self) -> None:
        await self.close()


class PlayConsumer(_Consumer):
    """Translates between one socket and the host. It holds no state of the run."""

    tab = ""
    contact: Contact
    _run_id: int | None = None

    async def connect(self) -> None:
        handshake = Handshake.of(self.scope)
        if not handshake.is_same_origin:
            await self.close()  # before accepting, this is an HTTP 403
            return
        await self.accept()
        self.tab = handshake.tab
        self.contact = Contact(timezone.now(), has_pulse=handshake.has_pulse)
        pings = 1 / PULSE.total_seconds() if handshake.has_pulse else 0
        self._allowance = MessageBucket(settings.MESSAGES_PER_SECOND + pings)
        self._hidden_allowance = MessageBucket(_HIDDEN_REPORTS_PER_SECOND)
        self._refusals_in_a_row = 0
        try:
            with keep_alive(self._say_working):
                await self._join(handshake)
        except Refused as refusal:
            await self._turn_away(refusal)

    async def _join(self, handshake: Handshake) -> None:
        if not handshake.tab:
            raise Refused(
                Refusal.MALFORMED, "The address needs ?tab= with 8 to 40 letters or digits."
            )
        asked_at = timezone.now()
        run_token = self.scope["url_route"]["kwargs"]["run_token"]
        found = await in_database(find_own_run, run_token, handshake.browser_token)
        if found is None:
            raise Refused(Refusal.NOT_YOURS)
        run, browser = found
        self._run_id = run.pk
        arrival = Arrival(browser, self.tab, asked_at, take_over=not handshake.is_reconnecting)
        position = await get_host().join(run.pk, self, arrival)
        await self._reply(outgoing.board_message(position))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self._run_id is None:
            return
        number = None
        try:
            if not self._allowance.take():
                limit = f"The limit is {settings.MESSAGES_PER_SECOND:g} a second."
                raise Refused(Refusal.TOO_FAST, limit)
            message = parse_message(text_data)
            if isinstance(message, Ping):
                await self._answer_ping(message)
                return
            if isinstance(message, Hidden):
                await self._note_hidden(self._run_id, message)
                return
            number, move = message.n, message.as_move()
            self.contact.hear_action(move.received_at)
            with keep_alive(self._say_working):
                position = await get_host().act(self._run_id, self, move)
        except Refused as refusal:
            await self._refuse(refusal, number)
        else:
            self._refusals_in_a_row = 0
            await self._reply(outgoing.answer_message(position, number))

    async def _answer_ping(self, ping: Ping) -> None:
        self.contact.hear_ping(timezone.now(), timedelta(milliseconds=ping.waited_ms))
        if self.contact.has_pulse and is_in_outage():  # so that it covers its board
            await self._say(outgoing.refusal_message(Refused(Refusal.RETRY)))
        else:
            await self._reply(outgoing.PONG)

    async def _note_hidden(self, run_id: int, report: Hidden) -> None:
        if not self._hidden_allowance.take():
            raise Refused(Refusal.TOO_FAST)
        more, spell = timedelta(milliseconds=report.ms), timedelta(milliseconds=report.spell_ms)
        await in_database(runs.note_hidden, run_id, self.tab, more, spell)

    async def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            await super().__call__(*args, **kwargs)
        finally:
            self._leave()  # here, because a cancelled consumer never hears of its disconnect

    async def server_draining(self, message: dict[str, Any]) -> None:
        self._leave()
        await super().server_draining(message)

    async def status_changed(self, run_status: RunStatus) -> None:
        if run_status.holder != self.tab:
            await self.replaced(run_status.holder)
        else:
            await self._say(outgoing.status_message(run_status))

    async def replaced(self, by_tab: str) -> None:
        if by_tab == self.tab:  # the same tab on a new link
            self._leave()
            await self.close()
        else:
            await self._turn_away(Refused(Refusal.for_holder(by_tab)))

    async def run_erased(self) -> None:
        self._leave()
        await self._say(outgoing.OVER)
        await self.close()

    async def _refuse(self, refusal: Refused, number: int | None) -> None:
        self._refusals_in_a_row += 1
        if refusal.code in _FINAL_REFUSALS or self._refusals_in_a_row > _MAX_REFUSALS_IN_A_ROW:
            await self._turn_away(refusal)
        else:
            await self._say(outgoing.refusal_message(refusal, number))

    async def _turn_away(self, refusal: Refused) -> None:
        self._leave()
        await self._say(outgoing.refusal_message(refusal))
        await self.close(REFUSED_CLOSE_CODE)

    def _leave(self) -> None:
        if self._run_id is not None:
            self.contact.close(timezone.now())
            get_host().leave(self._run_id, self)
            self._run_id = None

    async def _reply(self, message: str | bytes) -> None:
        await self._say(message)
        self.contact.reply(timezone.now())

    async def _say_working(self) -> None:
        await self._say(outgoing.WORKING)

    async def _say(self, message: str | bytes) -> None:
        # Daphne lets this through when the far end has begun to close.
        with contextlib.suppress(Disconnected):
            if isinstance(message, str):
                await self.send(text_data=message)
            else:
                await self.send(bytes_data=message)


sockets = URLRouter(
    [
        path("ws/play/<slug:run_token>/", PlayConsumer.as_asgi()),  # type: ignore[arg-type,list-item]
        re_path("", NowhereConsumer.as_asgi()),  # type: ignore[arg-type,list-item]
    ]
)
