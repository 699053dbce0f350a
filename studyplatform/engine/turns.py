"""Keeps long work from queueing up in a worker, in front of the steps that players wait for."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """One at a time, and the one with least work left first, which makes most wait least."""

    def __init__(self) -> None:
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._is_taken = False

    @asynccontextmanager
    async def take(self, work_left: int) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[None] = loop.create_future()
        heapq.heappush(self._waiting, (work_left, next(self._arrivals), turn))
        if not self._is_taken:
            self._pass_on()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                loop.call_soon(self._pass_on)  # by then its holder has asked for the next

    def _pass_on(self) -> None:
        self._is_taken = False
        while self._waiting and not self._is_taken:
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._is_taken = True
                turn.set_result(None)
