"""Builds the requested exports, one at a time. It loads pyarrow, so no web process imports it."""

import logging
import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import IntegrityError, InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from studyplatform.datasets.exports import stored
from studyplatform.datasets.exports.credits import Credits
from studyplatform.datasets.exports.dataset import Outdated, write_dataset
from studyplatform.datasets.exports.files import ZippedFolder
from studyplatform.datasets.exports.progress import Progress
from studyplatform.datasets.exports.readme import remarks_on
from studyplatform.datasets.models import Export
from studyplatform.play.models import Run

logger = logging.getLogger(__name__)

Status = Export.Status

SILENT_FOR = timedelta(seconds=60)  # longer than SQLite may make a writer wait
MAX_CRASHES = 3
_REPORT_EVERY_SECONDS = 1
_CONNECTED_WITHIN = timedelta(seconds=20)
_PLAYERS_PER_CORE = 50


class _Stop(Exception):
    """The export was cancelled or given to another job, or the worker is shutting down."""


class _Movable(File):  # type: ignore[type-arg]
    def temporary_file_path(self) -> str | None:
        """A storage on disk then moves the file instead of copying it."""
        return self.name


def build_next_export(should_stop: Callable[[], bool] = lambda: False) -> None:
    """Build the oldest queued export, unless one is being built. Calls may overlap."""
    _recover_silent_exports()
    if export := _claim_next():
        try:
            _run(export, should_stop)
        finally:
            shutil.rmtree(stored.workshop_of(export), ignore_errors=True)
            stored.delete_stray_files()


def _recover_silent_exports() -> None:
    silent = Export.objects.filter(status=Status.RUNNING, heard_at__lt=timezone.now() - SILENT_FOR)
    if silent.exists():  # on SQLite even an update of nothing takes the write lock
        cause = f"The job worker stopped during each of {MAX_CRASHES} tries."
        silent.filter(crashes__gte=MAX_CRASHES - 1).update(**_failed(cause))
        silent.update(**stored.requeued(), crashes=F("crashes") + 1)


def _claim_next() -> Export | None:
    waiting = list(Export.objects.filter(status__in=Export.UNFINISHED).order_by("pk"))
    if not waiting or any(export.status == Status.RUNNING for export in waiting):
        return None
    export = waiting[0]
    export.claim = secrets.token_hex(16)
    unclaimed = Export.objects.filter(pk=export.pk, status=Status.QUEUED)
    with suppress(IntegrityError), transaction.atomic():  # another job claimed another export
        if unclaimed.update(status=Status.RUNNING, claim=export.claim, heard_at=timezone.now()):
            return export
    return None


def _run(export: Export, should_stop: Callable[[], bool]) -> None:
    ours = Export.objects.filter(pk=export.pk, status=Status.RUNNING, claim=export.claim)

    def report(percent: int, doing: str) -> None:
        if should_stop() or not ours.update(percent=percent, note=doing, heard_at=timezone.now()):
            raise _Stop

    progress = Progress(
        report, every_seconds=_REPORT_EVERY_SECONDS, should_give_way=players_need_the_cores
    )
    try:
        outcome = _build(export, progress)
    except (_Stop, Outdated):
        outcome = stored.requeued()
    except (InterfaceError, OperationalError):
        raise  # the database is away, so this counts as a crash and the export is tried again
    except OSError as error:
        outcome = _failed(f"The server could not write it: {error.strerror or error}.")
    except Exception:
        logger.exception("%s failed", export)
        outcome = _failed("It met an unexpected error. The server’s log has the details.")
    ours.update(**outcome)


def players_need_the_cores() -> bool:
    """A low priority would not do: Linux ranks processes only within one session or group."""
    lately = timezone.now() - _CONNECTED_WITHIN
    playing = Run.objects.filter(ended_at=None, connected_at__gt=lately).count()
    return playing > _PLAYERS_PER_CORE * ((os.cpu_count() or 1) - 1)


def _build(export: Export, progress: Progress) -> dict[str, Any]:
    extract = stored.extract_of(export)
    credit = Credits(export.licence, export.creator, export.url)
    workshop = stored.workshop_of(export)
    workshop.mkdir(mode=0o700, parents=True)
    with closing(ZippedFolder(workshop, progress.pulse, extract.name)) as folder:
        contents = write_dataset(extract, credit, folder, progress, recordings=export.recordings)
    progress.begin("Storing the file")
    return {
        "status": Status.READY,
        "percent": 100,
        "note": "",
        "summary": contents.in_brief,
        "remarks": list(remarks_on(contents)),
        "size": folder.path.stat().st_size,
        "file": _store(folder.path, stored.storage_name_of(export)),
        "expires_at": timezone.now() + stored.KEPT_FOR,
    }


def _store(path: Path, name: str) -> str:
    with path.open("rb") as file:
        return default_storage.save(name, _Movable(file, str(path)))


def _failed(cause: str) -> dict[str, Any]:
    return {"status": Status.FAILED, "claim": "", "note": cause}
