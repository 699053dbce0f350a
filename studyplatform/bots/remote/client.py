"""Requests to the API, which wait when the server asks them to."""

import asyncio
import json
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import aiohttp

PATIENCE_SECONDS = 180  # in all, for one request
_TIMEOUT = aiohttp.ClientTimeout(total=60)
_TRY_LATER = (429, 503)


class ApiFailure(Exception):
    """Its message is for whoever runs the agent."""


class Refusal(ApiFailure):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"The server answered {status}: {message}")
        self.status = status


class Client:
    def __init__(self, url: str, key: str, remark: Callable[[str], None]) -> None:
        self._url, self._remark = _base_of(url), remark
        if not (key.isascii() and key.isprintable()):
            raise ApiFailure("The key holds characters that no key has.")
        self._http = aiohttp.ClientSession(headers={"X-API-Key": key}, timeout=_TIMEOUT)

    async def close(self) -> None:
        await self._http.close()

    async def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """A POST if there is a body. A lost request is not sent again: it might count twice."""
        waited = 0.0
        while True:
            response, content = await self._send(path, body)
            if response.status == 200:
                try:
                    return json.loads(content)
                except ValueError:
                    raise ApiFailure(f"{self._url} does not answer as the API does.") from None
            wait = _retry_after(response.headers.get("Retry-After", ""), default=max(1, waited))
            if response.status not in _TRY_LATER or waited + wait > PATIENCE_SECONDS:
                raise Refusal(response.status, self._cause(response, content))
            self._remark(f"The server answered {response.status}. Waiting {wait:.0f} s.")
            await asyncio.sleep(wait)
            waited += wait

    async def _send(self, path: str, body: object) -> tuple[aiohttp.ClientResponse, bytes]:
        method, url = "GET" if body is None else "POST", f"{self._url}/api/{path}"
        try:
            # A redirect would take the key along, to wherever it leads.
            async with self._http.request(method, url, json=body, allow_redirects=False) as answer:
                return answer, await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiFailure(f"{self._url} does not answer: {error or 'timed out'}") from None

    def _cause(self, response: aiohttp.ClientResponse, content: bytes) -> str:
        if elsewhere := response.headers.get("Location"):
            return f"it redirects to {elsewhere}. Give that server’s address."
        try:
            return str(json.loads(content)["message"])
        except (ValueError, TypeError, KeyError):
            return f"{response.reason}. Is {self._url} the API’s base URL?"


def _base_of(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise ApiFailure(f"{url!r} is not an address such as http://127.0.0.1:8000.")
    return url.strip().rstrip("/").removesuffix("/api")


def _retry_after(header: str, default: float) -> float:
    """Seconds or a date. Never quite 0, so that patience runs out."""
    try:
        if header.isdecimal():
            return max(0.1, int(header))
        return max(0.1, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return default
