"""How far an export has got."""

import time
from collections.abc import Callable

_RUNS_PERCENT = 95  # the rest is for checksums and documents
_SPELL_SECONDS, _REST_PER_SPELL, _LONGEST_REST_SECONDS = 0.003, 3, 0.5


class ExportProgress:
    """Tells `report` the percentage and the step, now and then. It may raise to stop the export."""

    def __init__(
        self,
        report: Callable[[int, str], None],
        *,
        every_seconds: float,
        should_give_way: Callable[[], bool] = lambda: False,
    ) -> None:
        """`should_give_way` is asked as often. While it holds, the export mostly rests."""
        self._report = report
        self._should_give_way = should_give_way
        self._working_since: float | None = None  # none while it need not give way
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
        if (
            self._working_since
            and (spell := time.monotonic() - self._working_since) > _SPELL_SECONDS
        ):
            time.sleep(min(_REST_PER_SPELL * spell, _LONGEST_REST_SECONDS))
            self._working_since = time.monotonic()

    def _tell(self) -> None:
        self._working_since = time.monotonic() if self._should_give_way() else None
        self._due = time.monotonic() + self._every_seconds
        # Runs that begin meanwhile can take the count past its total.
        self._report(_RUNS_PERCENT * self._done // max(self._runs, self._done, 1), self._doing)
