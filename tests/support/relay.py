"""A stretch of network in front of one loopback port, which a test can break."""

import asyncio
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.background import background_loop


class Relay:
    def __init__(self, port):
        self.loses_answers = False
        self.is_cut = False
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._port = port
        self._ends = set()

    async def carry(self, near_reader, near):
        ends = {near}
        with suppress(OSError):
            if not self.is_cut:
                far_reader, far = await asyncio.open_connection("127.0.0.1", self._port)
                ends.add(far)
                self._ends |= ends
                await asyncio.gather(
                    self._pump(near_reader, far, lambda: False),
                    self._pump(far_reader, near, lambda: self.loses_answers),
                )
        self._ends -= ends
        for end in ends:
            end.close()

    async def _pump(self, reader, writer, is_lost):
        has_lost = False  # a stream cannot go on after a hole
        with suppress(OSError):
            while data := await reader.read(2**16):
                await self._flowing.wait()
                if not (has_lost := has_lost or is_lost() or writer.is_closing()):
                    writer.write(data)
        writer.close()

    def stall(self):
        """As when every packet is dropped: nothing closes, and all is sent again in the end."""
        self.run(_call(self._flowing.clear)).result()

    def lose_answers(self):
        self.loses_answers = True

    def cut(self):
        self.is_cut = True
        self.run(self._abort()).result()

    def mend(self):
        self.is_cut = self.loses_answers = False
        self.run(_call(self._flowing.set)).result()

    async def _abort(self):
        for end in list(self._ends):
            end.transport.abort()


async def _call(function):
    function()


@contextmanager
def relay_to(url):
    relay = Relay(urlsplit(url).port)
    with background_loop() as relay.run:
        server = relay.run(asyncio.start_server(relay.carry, "127.0.0.1", 0, backlog=1024)).result()
        relay.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield relay
        finally:
            server.get_loop().call_soon_threadsafe(server.close)
            relay.cut()
            relay.mend()  # so that nothing waits for ever
