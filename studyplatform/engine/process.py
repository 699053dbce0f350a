"""The pool's handle on one worker process."""

import asyncio
import contextlib
import heapq
import itertools
import os
import pickle
import sys
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from studyplatform.engine.contract import GameFault, Outcome
from studyplatform.engine.requests import LENGTH, Failed, Request, encode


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


STARTUP_TIMEOUT = 60
_BACKGROUND_NICENESS = 10


class WorkerLost(Exception):
    """The worker went away through no fault of this game. Rebuild the game and try again."""


def worker_environment() -> dict[str, str]:
    """The environment variables under which game code behaves the same in every process."""
    inherited = {name: value for name, value in os.environ.items() if name != "ONLY_RESET_LEVELS"}
    return inherited | {
        "PYTHONHASHSEED": "0",  # a game may iterate over a set of strings
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OPENBLAS_NUM_THREADS": "1",
    }


class WorkerProcess:
    """Sends requests without waiting for earlier ones, and hands out the answers in order."""

    def __init__(self, step_timeout: float, *, background: bool = False) -> None:
        self._background = background
        self.alive = True
        self.games = 0
        self.turns = Turns()  # for openings and replays; a step never waits for one
        self._step_timeout = step_timeout
        self._waiting: deque[asyncio.Future[list[Outcome]]] = deque()
        self._unsent: list[bytes] = []
        self._pipe: asyncio.StreamWriter | None = None
        self._timeout: asyncio.Timeout | None = None
        self._busy_since = 0.0
        self._task = asyncio.create_task(self._run())

    @property
    def stalled(self) -> bool:
        """Whether one request has held the worker for so long that new games should avoid it."""
        return bool(self._pipe and self._waiting) and self._now() - self._busy_since > 0.5

    def send(self, request: Request) -> asyncio.Future[list[Outcome]]:
        answer = asyncio.get_running_loop().create_future()
        if not self.alive:
            answer.set_exception(WorkerLost("the engine worker has stopped"))
            return answer
        self._waiting.append(answer)
        if self._pipe is None:
            self._unsent.append(encode(request))
        else:
            self._pipe.write(encode(request))
            if len(self._waiting) == 1:
                self._restart_timeout()
        return answer

    async def stop(self) -> None:
        if self.alive:  # else it is reaping its process, which a second cancel would cut short
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        process = None
        fault = None
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "studyplatform.engine.worker"),
                str(self._step_timeout),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=worker_environment(),
                start_new_session=True,  # Ctrl-C is for the parent
            )
            await self._converse(process)
        except TimeoutError:
            fault = f"the game did not answer within {self._step_timeout:g} seconds"
        except (asyncio.IncompleteReadError, OSError):
            fault = "the game ended the process that ran it"
        finally:
            self._fail_waiting(fault if self._pipe else None)
            if process:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.communicate()

    async def _converse(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        async with asyncio.timeout(STARTUP_TIMEOUT) as self._timeout:
            await _read_answer(process.stdout)
            if self._background:
                os.setpriority(os.PRIO_PROCESS, process.pid, max(os.nice(0), _BACKGROUND_NICENESS))
            self._pipe = process.stdin
            self._pipe.write(b"".join(self._unsent))
            self._unsent.clear()
            while True:
                self._restart_timeout()
                answer = await _read_answer(process.stdout)
                self._settle_oldest(
                    GameFault(answer.cause) if isinstance(answer, Failed) else answer
                )

    def _restart_timeout(self) -> None:
        """Time only the oldest request: the ones behind it have not begun."""
        assert self._timeout
        self._busy_since = self._now()
        if not self._timeout.expired():
            due = self._busy_since + self._step_timeout
            self._timeout.reschedule(due if self._waiting else None)

    def _settle_oldest(self, result: list[Outcome] | Exception) -> None:
        answer = self._waiting.popleft()
        if answer.cancelled():
            return
        if isinstance(result, Exception):
            answer.set_exception(result)
        else:
            answer.set_result(result)

    def _fail_waiting(self, fault: str | None) -> None:
        """Blame the request that was running, if any. The others only lost their worker."""
        self.alive = False
        if fault and self._waiting:
            self._settle_oldest(GameFault(fault))
        while self._waiting:
            self._settle_oldest(WorkerLost("the engine worker has stopped"))

    @staticmethod
    def _now() -> float:
        return asyncio.get_running_loop().time()


async def _read_answer(pipe: asyncio.StreamReader) -> list[Outcome] | Failed:
    (length,) = LENGTH.unpack(await pipe.readexactly(LENGTH.size))
    answer: list[Outcome] | Failed = pickle.loads(await pipe.readexactly(length))
    return answer
