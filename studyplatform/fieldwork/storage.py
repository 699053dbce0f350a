"""Makes deleted rows leave the disk."""

import sqlite3
from contextlib import closing

from django.db import connection

_PATIENCE_SECONDS = 1  # players' commits wait meanwhile


def flush_deleted_text() -> None:
    """SQLite overwrites what it deletes, but its write-ahead log keeps the earlier pages.

    A reader can keep the log from being emptied, so the retention job does this too.
    """
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        path = connection.settings_dict["NAME"]
        with closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
