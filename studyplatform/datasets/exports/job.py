"""Builds the requested exports, one at a time. It loads pyarrow, so no web process imports it."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone

from studyplatform.datasets.exports import stored
from studyplatform.datasets.exports.credits import Credits
from studyplatform.datasets.exports.dataset import Outdated, write_dataset
from studyplatform.datasets.exports.files import ZippedFolder
from studyplatform.datasets.exports.progress import ExportProgress
from studyplatform.datasets.exports.readme import remarks_on
from studyplatform.datasets.models import Export
from studyplatform.jobs.lease import Interrupted, Lease, LongJob
from studyplatform.jobs.queue import DATABASE_AWAY, Job
from studyplatform.play.models import Run

logger = logging.getLogger(__name__)

Status = Export.Status

EXPORTS = LongJob(
    Job.BUILD_NEXT_EXPORT,
    lambda: Export.objects.filter(status__in=Export.UNFINISHED),
    silent_for=timedelta(seconds=60),
    max_crashes=3,
    when_taken={"status": Status.RUNNING, "note": ""},
    when_put_back=stored.QUEUED_AGAIN,
)
_REPORT_EVERY_SECONDS = 1
_CONNECTED_WITHIN = timedelta(seconds=20)
_PLAYERS_PER_CORE = 50


class _Movable(File):  # type: ignore[type-arg]
    def temporary_file_path(self) -> str | None:
        """A storage on disk then moves the file instead of copying it."""
        return self.name


def build_next_export(should_stop: Callable[[], bool] = lambda: False) -> None:
    EXPORTS.run_next(_run, _give_up, should_stop)


def _run(lease: Lease[Export]) -> None:
    try:
        lease.finish(**_outcome(lease))
    finally:
        shutil.rmtree(stored.build_folder_of(lease.row), ignore_errors=True)
        stored.delete_stray_files()


def _give_up(lease: Lease[Export]) -> None:
    lease.finish(**_failed(f"The job worker stopped during each of {EXPORTS.max_crashes} tries."))


def _outcome(lease: Lease[Export]) -> dict[str, Any]:
    progress = ExportProgress(
        lambda percent, doing: lease.report(percent, note=doing),
        every_seconds=_REPORT_EVERY_SECONDS,
        should_throttle=players_need_the_cores,
    )
    try:
        return _build(lease.row, progress)
    except Outdated:
        raise Interrupted from None
    except (Interrupted, *DATABASE_AWAY):
        raise  # the export is not at fault, and is tried again
    except OSError as error:
        return _failed(f"The server could not write it: {error.strerror or error}.")
    except Exception:
        logger.exception("%s failed", lease.row)
        return _failed("It met an unexpected error. The server’s log has the details.")


def players_need_the_cores() -> bool:
    """A low priority would not do: Linux ranks processes only within one session or group."""
    lately = timezone.now() - _CONNECTED_WITHIN
    playing = Run.objects.filter(ended_at=None, connected_at__gt=lately).count()
    return playing > _PLAYERS_PER_CORE * ((os.cpu_count() or 1) - 1)


def _build(export: Export, progress: ExportProgress) -> dict[str, Any]:
    extract = stored.extract_of(export)
    credit = Credits(export.licence, export.creator, export.url)
    build_folder = stored.build_folder_of(export)
    build_folder.mkdir(mode=0o700, parents=True)
    with closing(ZippedFolder(build_folder, progress.heartbeat, extract.name)) as folder:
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
