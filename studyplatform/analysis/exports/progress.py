"""How far an export has got."""

import time
from collections.abc import Callable

_RUNS_PERCENT = 95  # the rest is for checksums and documents


class Progress:
    """Tells `report` the percentage and the step, now and then. It may raise to stop the export."""

    def __init__(self, report: Callable[[int, str], None], *, every_seconds: float) -> None:
        self._report = report
        self._every_seconds = every_seconds
        self._due = 0.0
        self._doing = ""
        self._done = self._runs = 0

    def begin(self, doing: str, *, runs: int | None = None) -> None:
        self._doing = doing
        if runs is not None:
            self._done, self._runs = 0, runs
        self._tell()

    def advance(self, runs: int) -> None:
        self._done += runs
        self.pulse()

    def pulse(self) -> None:
        if time.monotonic() >= self._due:
            self._tell()

    def _tell(self) -> None:
        self._due = time.monotonic() + self._every_seconds
        # Runs that begin meanwhile can take the count past its total.
        self._report(_RUNS_PERCENT * self._done // max(self._runs, self._done, 1), self._doing)
