"""Live games, spread over a few worker processes that are replaced when they hang or die."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from studyplatform.engine.contract import Action, Blueprint, Outcome
from studyplatform.engine.process import WorkerProcess
from studyplatform.engine.requests import Advance, Close, Open

DEFAULT_STEP_TIMEOUT = 8.0
_ACTIONS_PER_REQUEST = 100


class LiveGame:
    """A game held by a worker. After `GameFault` or `WorkerLost` it can only be closed."""

    last: Outcome

    def __init__(self, worker: WorkerProcess, key: int) -> None:
        self._worker = worker
        self._key = key
        worker.games += 1

    async def step(self, action: Action) -> Outcome:
        (self.last,) = await self._worker.send(Advance(self._key, [action]))
        return self.last

    async def replay(self, actions: Sequence[Action]) -> AsyncIterator[Outcome]:
        """Take many actions, in short slices so that the worker's other games go on."""
        done = 0
        while done < len(actions):
            request = Advance(self._key, actions[done : done + _ACTIONS_PER_REQUEST])
            async with self._worker.turns.take(len(actions) - done):
                outcomes = await self._worker.send(request)
            for outcome in outcomes:
                done += 1
                self.last = outcome
                yield outcome

    def close(self) -> None:
        self._worker.games -= 1
        if self._worker.alive:
            self._worker.send(Close(self._key)).cancel()


class EnginePool:
    """Belongs to the event loop in which it is first used."""

    def __init__(
        self, size: int = 1, step_timeout: float = DEFAULT_STEP_TIMEOUT, *, background: bool = False
    ) -> None:
        """A `background` pool's workers give way to every other process that wants a core."""
        self._background = background
        self._size = size
        self._step_timeout = step_timeout
        self._workers: list[WorkerProcess] = []
        self._keys = itertools.count()

    async def open(self, blueprint: Blueprint, seed: int) -> tuple[LiveGame, Outcome]:
        worker, key = self._least_busy_worker(), next(self._keys)
        game = LiveGame(worker, key)
        try:
            async with worker.turns.take(0):
                (game.last,) = await worker.send(Open(key, blueprint, seed))
        except BaseException:
            game.close()
            raise
        return game, game.last

    async def stop(self) -> None:
        for worker in self._workers:
            await worker.stop()

    def _least_busy_worker(self) -> WorkerProcess:
        self._workers = [worker for worker in self._workers if worker.alive]
        while len(self._workers) < self._size:
            self._workers.append(WorkerProcess(self._step_timeout, background=self._background))
        return min(self._workers, key=lambda worker: (worker.stalled, worker.games))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop()


@contextmanager
def runner_for(*pools: EnginePool) -> Iterator[asyncio.Runner]:
    """An event loop in which a command or a job can use pools. It stops them on the way out."""
    with asyncio.Runner() as runner:
        try:
            yield runner
        finally:
            for pool in pools:
                runner.run(pool.stop())
