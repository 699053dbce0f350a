"""Makes Daphne hand a request's body to the application as it arrives, and no faster than it asks.

Left alone, Twisted stores a whole body and parses any form in it, and Daphne then copies it into
memory, all before the application can refuse it. This builds on the insides of Twisted's
`HTTPChannel`; tests/server/test_bodies.py fails if they change.
"""

import asyncio
from typing import Any

from daphne.http_protocol import WebRequest
from twisted.web.http import HTTPChannel

from studyplatform.server import refusals

_PIECES_AHEAD = 4  # of up to 64 KB each
_LINGER_SECONDS = 30


class StreamedRequest(WebRequest):  # type: ignore[misc]
    """One with a body starts its application as soon as its headers are in."""

    is_arriving = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(0)  # so that Twisted has nothing to store or parse
        self._piece = bytearray()

    def begin(self, *request_line: bytes) -> None:
        self.is_arriving = True
        super().requestReceived(*request_line)
        if self.application_queue:
            self.application_queue.get_nowait()  # Daphne's word that the body is empty

    def handleContentChunk(self, data: bytes) -> None:
        self._piece += data  # a sender's chunks may be of one byte each

    def requestReceived(self, *request_line: bytes) -> None:
        if self.is_arriving:
            self.is_arriving = False
            self.pass_on()
        else:
            super().requestReceived(*request_line)

    def pass_on(self) -> None:
        body, self._piece = bytes(self._piece), bytearray()
        if queue := self.application_queue:
            queue.put_nowait({"type": "http.request", "body": body, "more_body": self.is_arriving})
            if queue.qsize() >= _PIECES_AHEAD:
                self.transport.pauseProducing()

    async def receive(self) -> dict[str, Any]:
        queue: asyncio.Queue[dict[str, Any]] = self.application_queue
        if queue.empty():
            self.transport.resumeProducing()
        return await queue.get()

    def handle_reply(self, message: dict[str, Any]) -> None:
        if self.is_arriving and message["type"] == "http.response.start":
            self.close_afterwards()  # or the rest of the body would pass for the next request
        super().handle_reply(message)

    def close_afterwards(self) -> None:
        if self.channel:
            self.channel.persistent = False
            self.setHeader(b"connection", b"close")


class StreamingChannel(HTTPChannel):  # type: ignore[misc]
    _is_lingering = False

    def connectionMade(self) -> None:
        self.requestFactory = StreamedRequest
        super().connectionMade()

    def lineReceived(self, line: bytes) -> None:
        if self._receivedHeaderSize + len(line) > self.totalHeadersSize:
            self.lineLengthExceeded(line)
        else:
            super().lineReceived(line)

    def lineLengthExceeded(self, line: bytes) -> None:
        page = refusals.headers_too_large(self.totalHeadersSize)
        page["Connection"] = "close"
        self.write(b"HTTP/1.1 %d %s\r\n" % (page.status_code, page.reason_phrase.encode()))
        self.write(page.serialize())
        self._linger()

    def allHeadersReceived(self) -> None:
        super().allHeadersReceived()
        if self.length != 0:
            self.requests[-1].begin(self._command, self._path, self._version)

    def rawDataReceived(self, data: bytes) -> None:
        if not self._is_lingering:
            super().rawDataReceived(data)
            if self.requests and self.requests[-1].is_arriving:
                self.requests[-1].pass_on()

    def loseConnection(self) -> None:
        if self.length == 0:
            super().loseConnection()
        else:
            self._linger()

    def _linger(self) -> None:
        """Throw away what is still being sent, for a while.

        A browser reads no answer until it has sent everything. To close on unread bytes would
        reset the link, and it would show an error of its own in place of our page.
        """
        self._is_lingering = True
        self.setRawMode()
        self.transport.resumeProducing()
        self.transport.loseWriteConnection()
        self.callLater(_LINGER_SECONDS, self.transport.abortConnection)
