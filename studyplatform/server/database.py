"""Makes sure that the tables exist before a command needs them."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

_MIGRATIONS_LOCK = int.from_bytes(b"prepare")
_RETRY_SECONDS = 0.2


def prepare_database(*, may_migrate: bool) -> None:
    with _one_at_a_time():
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if not may_migrate:
            raise ImproperlyConfigured(
                "The database named by DATABASE_URL is not up to date. Run `studyplatform migrate`."
            )
        call_command("migrate", verbosity=0, interactive=False)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Machines that share a PostgreSQL share no folder, so there the database holds the lock.

    It belongs to a transaction, since PgBouncer keeps a session alive after its client has left.
    """
    if settings.EMBEDDED_DATABASE:
        with FileLock(settings.HOME / "migrations.lock"):
            yield
        return
    with closing(_connect()) as holder:  # closing it, or dying, gives the lock up
        with connection.wrap_database_errors:
            take = "SELECT pg_try_advisory_xact_lock(%s)"
            while holder.execute(take, [_MIGRATIONS_LOCK]).fetchone() != (True,):
                holder.rollback()  # or those who wait could take all of PgBouncer's connections
                time.sleep(_RETRY_SECONDS)
            holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
        with connection.wrap_database_errors:
            holder.rollback()


def try_to_connect() -> None:
    """The pool would retry for half a minute, and then hide the cause behind a timeout."""
    if not settings.EMBEDDED_DATABASE:
        _connect().close()


def _connect() -> Any:
    driver = connection.Database  # type: ignore[attr-defined]
    with connection.wrap_database_errors:
        return driver.connect(**{"connect_timeout": 10} | connection.get_connection_params())
