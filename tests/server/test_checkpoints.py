"""SQLite's WAL-reset bug needs a checkpoint that starts on a log which is already copied whole."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection
from kombu import Connection

from studyplatform.participation.checkpoints import LOG_BYTES, checkpoint
from tests.support.installation import eventually

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="needs SQLite")


def opened(path):
    database = sqlite3.connect(path, autocommit=True)
    database.execute("PRAGMA journal_mode=WAL")
    return closing(database)


@on_sqlite
def test_no_connection_checkpoints_by_itself(db):
    assert connection.cursor().execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)


@pytest.mark.parametrize("mode", ["RESTART", "TRUNCATE"])
def test_a_checkpoint_always_starts_with_something_to_copy(tmp_path, monkeypatch, mode):
    path, connect, waiting = tmp_path / "any.sqlite3", sqlite3.connect, []

    def note(statement):
        if "wal_checkpoint" in statement:
            # The log's length, and how much of it is copied: https://sqlite.org/walformat.html
            header = index.read(100)
            index.seek(0)
            length, copied = (int.from_bytes(header[at : at + 4], sys.byteorder) for at in (16, 96))
            waiting.append(length - copied)

    def traced(*arguments, **options):
        made = connect(*arguments, **options)
        made.set_trace_callback(note)
        return made

    with opened(path) as database:
        database.execute("CREATE TABLE numbers (number)")
        monkeypatch.setattr(sqlite3, "connect", traced)
        with Path(f"{path}-shm").open("rb", buffering=0) as index:
            for _ in range(3):
                checkpoint(path, mode, 1)
    assert waiting[1:] == [1, 1]


def test_a_reader_only_puts_a_checkpoint_off(tmp_path):
    path = tmp_path / "any.sqlite3"
    with opened(path) as writer, opened(path) as reader:
        writer.execute("CREATE TABLE numbers (number)")
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM numbers").fetchall()
        checkpoint(path, "TRUNCATE", 0)
        assert Path(f"{path}-wal").stat().st_size > 0
        reader.execute("COMMIT")
        checkpoint(path, "TRUNCATE", 0)
        assert Path(f"{path}-wal").stat().st_size == 0


@on_sqlite
def test_a_long_log_is_copied_and_cut_back(committed):
    log = Path(f"{connection.settings_dict['NAME']}-wal")
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE filler AS SELECT zeroblob({2 * LOG_BYTES})")
        cursor.execute("DROP TABLE filler")
    eventually(lambda: log.stat().st_size <= LOG_BYTES)


def test_the_embedded_broker_has_no_write_ahead_log(tmp_path):
    path = tmp_path / "broker.sqlite3"
    with Connection(f"sqla+sqlite:///{path}") as broker, broker.SimpleQueue("jobs") as queue:
        queue.put("any")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
