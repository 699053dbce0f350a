"""Makes deleted rows leave SQLite's files. PostgreSQL's are its operator's to look after."""

from datetime import timedelta
from pathlib import Path

from django.db import connection
from django.db.models import Max
from django.utils import timezone

from studyplatform.accounts.models import AuditEntry
from studyplatform.accounts.services import audit
from studyplatform.participation.checkpoints import checkpoint
from studyplatform.play.models import Run

_PATIENCE_SECONDS = 1  # players' commits wait meanwhile
_QUIET_FOR = timedelta(minutes=2)
_DELETIONS = ("erase", "purge_identifiers", "purge_roster_identifiers")
_REWRITE = "rewrite_database_file"


def flush_deleted_text() -> None:
    """SQLite overwrites what it deletes, but its write-ahead log keeps the earlier pages.

    A reader can keep the log from being emptied, so the retention job does this too.
    """
    if _owns_the_files():
        checkpoint(Path(connection.settings_dict["NAME"]), "TRUNCATE", _PATIENCE_SECONDS)


def rewrite_after_deletions() -> None:
    """Now and then a row that SQLite once moved has left a copy, which only VACUUM removes.

    That holds up every write, so it waits until nobody is playing.
    """
    if not _owns_the_files():
        return
    deletions = AuditEntry.objects.filter(verb__in=_DELETIONS)
    latest = deletions.aggregate(latest=Max("pk"))["latest"]
    if not latest or AuditEntry.objects.filter(verb=_REWRITE, detail__up_to_entry=latest).exists():
        return
    if Run.objects.filter(connected_at__gt=timezone.now() - _QUIET_FOR).exists():
        return
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    audit(None, _REWRITE, "installation", up_to_entry=latest)


def _owns_the_files() -> bool:
    return connection.vendor == "sqlite" and not connection.in_atomic_block
