"""The audit's handle on its child process."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing import Pipe
from typing import Self

from studyplatform.bots.audit.plan import Job, News, Plan
from studyplatform.engine.contract import GameFault
from studyplatform.engine.process import STARTUP_TIMEOUT, worker_environment

_POLL_SECONDS = 1


class AuditFailed(Exception):
    """The audit itself could not go on. This says nothing about the game."""


class AuditProcess:
    """Starts a child when one is needed, so also after a game has ended the one before."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._child: subprocess.Popen[bytes] | None = None

    def run(self, job: Job) -> Iterator[News | None]:
        """The job's news, and None for each silent second. `GameFault` if it hangs or exits."""
        hung = f"the game did not answer within {self._plan.step_timeout:g} seconds"
        begun, silent = False, 0
        try:
            self._send(job)
            # The child's own alarm comes first, unless the game has switched it off.
            while silent < STARTUP_TIMEOUT + self._plan.step_timeout:
                if not self._pipe.poll(_POLL_SECONDS):
                    silent += _POLL_SECONDS
                    yield None
                    continue
                news = self._pipe.recv()
                if not isinstance(news, News):
                    raise AuditFailed(f"The audit broke: {news.strip().splitlines()[-1]}")
                begun, silent = True, 0
                yield news
                if news.job_done:
                    return
        except (EOFError, OSError):
            was_alarmed = self.stop() == -signal.SIGALRM
            cause = hung if was_alarmed else "the game ended the process that ran it"
        else:
            self.stop()
            cause = hung
        raise GameFault(cause) if begun else AuditFailed("The audit's process did not start.")

    def stop(self) -> int | None:
        """End the child, if there is one, and return its exit status."""
        child, self._child = self._child, None
        if child is None:
            return None
        child.kill()
        self._pipe.close()
        return child.wait()

    def _send(self, job: Job) -> None:
        if self._child is None:
            self._pipe, theirs = Pipe()
            with theirs:
                module = "studyplatform.bots.audit.child"
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,  # a game may print on each of a million steps
                    stderr=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=worker_environment(),
                    start_new_session=True,  # Ctrl-C is for the parent
                )
            self._pipe.send(self._plan)
        self._pipe.send(job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
