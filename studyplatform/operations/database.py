"""Makes sure that the tables exist before a command needs them."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def prepare_database(*, may_migrate: bool) -> None:
    try_to_connect()
    with FileLock(settings.HOME / "migrations.lock"):
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if not may_migrate:
            raise ImproperlyConfigured(
                "The database named by DATABASE_URL is not up to date. Run `studyplatform migrate`."
            )
        call_command("migrate", verbosity=0, interactive=False)


def try_to_connect() -> None:
    """The pool would retry for half a minute, and then hide the cause behind a timeout."""
    if settings.EMBEDDED_DATABASE:
        return
    driver = connection.Database  # type: ignore[attr-defined]
    with connection.wrap_database_errors:
        driver.connect(**{"connect_timeout": 10} | connection.get_connection_params()).close()
