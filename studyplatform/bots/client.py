"""A participant's browser, as a program: it reads the real pages and speaks the real socket."""

import asyncio
import json
import secrets
from typing import Any, Self

import aiohttp
from yarl import URL

from studyplatform.bots.agents import View
from studyplatform.bots.page import Page
from studyplatform.engine.contract import Action, State, Status, TaskAction
from studyplatform.engine.frames import Frame, unpack_frames

_TIMEOUT_SECONDS = 120
_RETRY_SECONDS = 0.25


class UnexpectedAnswer(Exception):
    pass


class Visitor:
    """One browser, with its own cookies. Entering it opens its link."""

    page: Page

    def __init__(self, link: str) -> None:
        self._link = URL(link)
        origins = [self._link.origin(), self._link.origin().with_scheme("ws")]
        # As browsers do on loopback: keep cookies from a bare address, and send the secure ones.
        jar = aiohttp.CookieJar(unsafe=True, treat_as_secure_origin=origins)
        timeout = aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
        self._session = aiohttp.ClientSession(cookie_jar=jar, timeout=timeout)

    async def __aenter__(self) -> Self:
        try:
            await self.open(self._link)
        except BaseException:
            await self._session.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._session.close()

    async def open(self, address: str | URL) -> None:
        await self._load("GET", URL(address))

    async def follow(self, relative: str) -> None:
        await self.open(self.page.url.join(URL(relative)))

    async def submit(self, **choices: str) -> None:
        """Send the page's first form, as if by the button that carries `choices`."""
        if not self.page.forms:
            raise UnexpectedAnswer(f"the {self.page.step} page has no form")
        form = self.page.forms[0]
        target = self.page.url.join(URL(form.action))
        await self._load("POST", target, form.hidden | choices)

    def game(self) -> "GameLink":
        """The link to the run on the current page. Enter it to connect."""
        return GameLink(self._session, self.page.url.with_path(f"/ws/play/{self.page.run_token}/"))

    async def _load(self, method: str, url: URL, data: dict[str, str] | None = None) -> None:
        # A site with an https address is played from behind its proxy, so say what that would.
        headers = {"X-Forwarded-Proto": "https", "Referer": str(url.with_scheme("https"))}
        async with self._session.request(method, url, data=data, headers=headers) as response:
            if response.status != 200:
                raise UnexpectedAnswer(f"{method} of a page gave status {response.status}")
            self.page = Page(response.url, await response.text())


class GameLink:
    view: View
    frames: list[Frame]
    status: Status | None  # of a task

    def __init__(self, session: aiohttp.ClientSession, url: URL) -> None:
        self.ended: str | None = None
        self._number = 0
        self._session = session
        self._url = url.with_query(tab=secrets.token_hex(8))

    async def __aenter__(self) -> Self:
        await self._connect(self._url)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._socket.close()

    async def act(self, action: Action, *, drop_link: bool = False, **telemetry: Any) -> bool:
        """Send an action until it is acknowledged, or return False if the run ends instead.

        `drop_link` cuts the link before the answer, and sends the action again on a new one.
        """
        number = self._number + 1
        message = {"n": number, **_as_message(action), **telemetry}
        await self._socket.send_json(message)
        if drop_link:
            await self._socket.close()
            await self._connect(self._url.update_query(reconnect="1"))
            await self._socket.send_json(message)
        while (reply := await self._receive())["type"] != "answer":
            if reply.get("code") in ("retry", "too_fast"):
                await asyncio.sleep(_RETRY_SECONDS)
                await self._socket.send_json(message)
            elif self.ended:
                return False
            elif reply["type"] == "refused":
                raise UnexpectedAnswer(reply["message"])
        return True

    async def _connect(self, url: URL) -> None:
        self._socket = await self._session.ws_connect(url, origin=str(url.origin()))
        reply = await self._receive()
        if reply["type"] == "refused":
            raise UnexpectedAnswer(reply["message"])

    async def _receive(self) -> dict[str, Any]:
        message = await self._socket.receive(_TIMEOUT_SECONDS)
        reply: dict[str, Any]
        if message.type == aiohttp.WSMsgType.TEXT:
            reply = dict(message.json())
        elif message.type == aiohttp.WSMsgType.BINARY:
            frames_start = 2 + int.from_bytes(message.data[:2])
            reply = dict(json.loads(message.data[2:frames_start]))
            self.frames = unpack_frames(message.data[frames_start:])
            self.status = reply.get("status")
            state, actions = State(reply["state"]), tuple(reply["actions"])
            self.view = View(self.frames[-1], state, reply["levels_completed"], actions)
            self._number = reply["n"]
        else:
            raise UnexpectedAnswer("the server closed the socket")
        self.ended = reply.get("ended") or ("over" if reply.get("code") == "ended" else self.ended)
        return reply


def _as_message(action: Action) -> dict[str, Any]:
    if action.id in TaskAction:
        return {"type": "edit", "edit": {"tool": TaskAction(action.id).name.lower(), **action.data}}
    return {"type": "act", "action": action.id, **action.data}
