"""How a scheduled job goes through its rows."""

from collections.abc import Callable, Iterable

from django.db import InterfaceError, OperationalError


def sweep[Row](rows: Iterable[Row], work: Callable[[Row], object]) -> None:
    """Do `work` on each row, and raise its failures together at the end.

    A job finds the same rows on every turn, so one that always fails would otherwise keep all
    those after it waiting for good. If the database itself fails, the rest wait for the next turn.
    """
    failures = []
    for row in rows:
        try:
            work(row)
        except (InterfaceError, OperationalError):
            raise
        except Exception as failure:
            failures.append(failure)
    if failures:
        raise ExceptionGroup("A job failed on some of its rows, and did the rest", failures)
