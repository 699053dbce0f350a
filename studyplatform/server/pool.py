"""Makes the pool of PostgreSQL connections recover as soon as the database does.

Left alone, it pauses for twice as long after each dead connection that it finds, and after each
try at a new one. A restart of a second then fails requests for a minute.
"""

from typing import Any

from django.db import connection


def _check(candidate: Any) -> None:
    pool = connection.pool  # type: ignore[attr-defined]
    try:
        pool.check_connection(candidate)
    except Exception:
        pool.check()  # the others have probably died with it
        raise


def _keep_trying(pool: Any) -> None:
    pool.check()


QUICK_RECOVERY = {"check": _check, "reconnect_timeout": 2, "reconnect_failed": _keep_trying}
