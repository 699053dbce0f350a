"""How far an export has got."""

import time
from collections.abc import Callable

_RUNS_PERCENT = 95  # the rest is for checksums and documents
_BURST_SECONDS, _SLEEP_FACTOR, _MAX_SLEEP_SECONDS = 0.003, 3, 0.5


class ExportProgress:
    """Tells `report` the percentage and the step, now and then. It may raise to stop the export."""

    def __init__(
        self,
        report: Callable[[int, str], None],
        *,
        every_seconds: float,
        should_throttle: Callable[[], bool] = lambda: False,
    ) -> None:
        """`should_throttle` is asked as often. While it holds, the export mostly sleeps."""
        self._report = report
        self._should_throttle = should_throttle
        self._working_since: float | None = None  # none while it is not throttled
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
        self.heartbeat()

    def heartbeat(self) -> None:
        if time.monotonic() >= self._due:
            self._tell()
        if (
            self._working_since
            and (burst := time.monotonic() - self._working_since) > _BURST_SECONDS
        ):
            time.sleep(min(_SLEEP_FACTOR * burst, _MAX_SLEEP_SECONDS))
            self._working_since = time.monotonic()

    def _tell(self) -> None:
        self._working_since = time.monotonic() if self._should_throttle() else None
        self._due = time.monotonic() + self._every_seconds
        # Runs that begin meanwhile can take the count past its total.
        self._report(_RUNS_PERCENT * self._done // max(self._runs, self._done, 1), self._doing)
