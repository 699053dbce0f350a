"""Copies SQLite's write-ahead log into its database, in a way that no version gets wrong.

SQLite before 3.51.3 has the "WAL-reset bug" (https://sqlite.org/wal.html#walresetbug). If a
checkpoint starts on a log that is already copied whole, while another connection's commit starts
that log afresh, a later checkpoint skips the commit. SQLite's automatic checkpoints can do that
whenever two connections write, so they are switched off, and all go through `checkpoint`.
"""

import functools
import logging
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

from django.db.backends.base.base import BaseDatabaseWrapper
from filelock import FileLock

logger = logging.getLogger(__name__)

LOG_BYTES = 8 * 2**20
_LOOK_EVERY_SECONDS = 1
_WAIT_FOR_READERS_SECONDS = 0.02  # players' commits wait meanwhile
_WAIT_FOR_WRITERS_SECONDS = 30
# A log that starts afresh is cut to this size, so a larger file is one that needs a checkpoint.
_PRAGMAS = ("PRAGMA wal_autocheckpoint=0", f"PRAGMA journal_size_limit={LOG_BYTES}")


def take_over(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    """Receives `connection_created`, in every process."""
    if connection.vendor == "sqlite":
        for pragma in _PRAGMAS:
            connection.connection.execute(pragma)
        _start_keeper(Path(connection.settings_dict["NAME"]))


def checkpoint(path: Path, mode: Literal["RESTART", "TRUNCATE"], patience: float) -> None:
    """Leaves for the next time what a long write, or a read of over `patience` seconds, holds."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    with (
        FileLock(path.with_name("checkpoints.lock")),
        closing(sqlite3.connect(address, _WAIT_FOR_WRITERS_SECONDS, uri=True)) as database,
    ):
        for pragma in _PRAGMAS:
            database.execute(pragma)
        # Only a log that is copied whole can be started afresh. This commit leaves a page to copy,
        # and the lock keeps any other checkpoint from copying it first.
        try:
            database.execute("PRAGMA user_version=0")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return
            raise
        database.execute(f"PRAGMA busy_timeout={patience * 1000:.0f}")
        database.execute(f"PRAGMA wal_checkpoint({mode})")


@functools.cache
def _start_keeper(path: Path) -> None:
    threading.Thread(target=_keep_log_short, args=[path], name="checkpoints", daemon=True).start()


def _keep_log_short(path: Path) -> None:
    while True:
        time.sleep(_LOOK_EVERY_SECONDS)
        try:
            with suppress(FileNotFoundError):  # the last connection to close removes the log
                if Path(f"{path}-wal").stat().st_size > LOG_BYTES:
                    checkpoint(path, "RESTART", _WAIT_FOR_READERS_SECONDS)
        except (sqlite3.Error, OSError) as error:
            logger.warning("SQLite's log could not be copied into the database: %s", error)
            time.sleep(_WAIT_FOR_WRITERS_SECONDS)
