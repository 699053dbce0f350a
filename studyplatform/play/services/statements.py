"""The three statements of every commit to the log, built once.

Building them through the ORM each time took longer than running them.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.sql.compiler import SQLCompiler

from studyplatform.play.models import LoggedAction, Run

_LOG_FIELDS = [field for field in LoggedAction._meta.concrete_fields if not field.primary_key]
_LOG_COLUMNS = ", ".join(f'"{field.column}"' for field in _LOG_FIELDS)
_LOG_PLACES = ", ".join(["%s"] * len(_LOG_FIELDS))
_INSERT = f"INSERT INTO {LoggedAction._meta.db_table} ({_LOG_COLUMNS}) VALUES ({_LOG_PLACES})"


def lock_runs(run_ids: Sequence[int], columns: tuple[str, ...]) -> Iterator[Sequence[Any]]:
    """The id and `columns` of each run that no other transaction holds."""
    if not run_ids:
        return iter(())
    compiler, sql = _locking(len(run_ids), columns)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, run_ids)
        return compiler.results_iter([cursor.fetchall()])


def insert_actions(rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row has a value for every column of `LoggedAction`."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    values = [
        [field.get_db_prep_save(row[field.attname], connection) for field in _LOG_FIELDS]
        for row in rows
    ]
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT, values)  # psycopg would parse one long statement each time


def count_action(run_ids: Sequence[int], abandon_at: datetime) -> None:
    if not run_ids:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {Run._meta.db_table} SET action_count = action_count + 1, abandon_at = %s "
            f"WHERE id IN ({', '.join(['%s'] * len(run_ids))})",
            [connection.ops.adapt_datetimefield_value(abandon_at), *run_ids],
        )


@functools.cache
def _locking(count: int, columns: tuple[str, ...]) -> tuple[SQLCompiler, str]:
    # Waiting for one locked run would hold up every player in the batch, and could deadlock.
    unlocked = Run.objects.select_for_update(of=["self"], no_key=True, skip_locked=True)
    rows = unlocked.filter(pk__in=range(1, count + 1)).values_list("pk", *columns)
    compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    return compiler, compiler.as_sql()[0]
