"""The job that previews and imports uploads. It finds its work in the database."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError
from django.db.models import F, QuerySet
from django.utils import timezone

from studyplatform.datasets.imports.previews import Preview
from studyplatform.datasets.imports.services import Refused, import_runs, preview_import
from studyplatform.datasets.imports.uploads import delete_files
from studyplatform.datasets.models import Upload
from studyplatform.studies.models import Study

Status = Upload.Status
logger = logging.getLogger(__name__)

_REPORT_SECONDS = 1
_LOST_AFTER = timedelta(minutes=5)  # a large workbook is read without a report
_MAX_LOSSES = 2
_FAILED = "The server failed while working on these files, and its log says why"


class _Interrupted(Exception):
    """The worker is stopping, or the upload is no longer this job's."""


def work_on_next_upload(should_stop: Callable[[], bool] = lambda: False) -> None:
    """One at a time, so that uploads never fill every worker."""
    if upload := _claim():
        job = _Job(upload, should_stop)
        try:
            job.run()
        except _Interrupted:
            job.row.update(heard_at=None, percent=0)
        except ValidationError as error:  # the new study's slug has been taken meanwhile
            job.refuse(Preview(problems=[each.rstrip(".") for each in error.messages]))
        except Refused as refusal:
            job.refuse(refusal.preview)
        except (InterfaceError, OperationalError):
            raise  # the files are not at fault, so this counts as a loss and they are tried again
        except Exception:
            logger.exception("Upload %s failed", upload.pk)
            job.refuse(Preview(problems=[_FAILED]))


def _claim() -> Upload | None:
    wanted = Upload.objects.filter(status__in=Upload.AT_WORK).order_by("pk")
    now = timezone.now()
    upload = None if wanted.filter(heard_at__gt=now - _LOST_AFTER).exists() else wanted.first()
    if upload is None:
        return None
    losses = upload.losses + bool(upload.heard_at)
    unclaimed = wanted.filter(pk=upload.pk, starts=upload.starts)
    if not unclaimed.update(starts=F("starts") + 1, heard_at=now, losses=losses):
        return None
    upload.starts, upload.losses = upload.starts + 1, losses
    return upload


class _Job:
    def __init__(self, upload: Upload, should_stop: Callable[[], bool]) -> None:
        self._upload = upload
        self._should_stop = should_stop
        self._due = 0.0

    @property
    def row(self) -> QuerySet[Upload]:
        """Empty once the upload is discarded, or another job has taken it over."""
        return Upload.objects.filter(pk=self._upload.pk, starts=self._upload.starts)

    def run(self) -> None:
        upload = self._upload
        if upload.losses >= _MAX_LOSSES:
            cause = "The job worker was lost twice on these files; try fewer at a time"
            self.refuse(Preview(problems=[cause]))
        elif upload.status == Status.READING:
            preview = preview_import(
                upload.paths,
                upload.study,
                seed=upload.seed,
                games=upload.games,
                on_progress=self._report,
            )
            if preview.problems:
                raise Refused(preview)
            self._finish(Status.PREVIEWED, preview)
        else:
            import_runs(
                upload.paths,
                upload.slug,
                actor=upload.confirmed_by,
                seed=upload.seed,
                games=upload.games,
                new_title=upload.title,
                on_progress=self._report,
                on_stored=self._note_stored,
            )
            delete_files(upload)

    def refuse(self, preview: Preview) -> None:
        if not preview.problems:  # only a question, which a version added meanwhile has raised
            self.row.update(**self._outcome(Status.PREVIEWED, preview))
        elif self.row.update(**self._outcome(Status.REFUSED, preview)):
            delete_files(self._upload)

    def _note_stored(self, study: Study, preview: Preview) -> Upload:
        self._finish(Status.IMPORTED, preview, study=study)
        self._upload.study = study
        return self._upload

    def _finish(self, status: Status, preview: Preview, **fields: Any) -> None:
        if not self.row.update(**self._outcome(status, preview), **fields):
            raise _Interrupted

    @staticmethod
    def _outcome(status: Status, preview: Preview) -> dict[str, Any]:
        return {"status": status, "preview": preview.model_dump(), "heard_at": None}

    def _report(self, share: float) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _REPORT_SECONDS
        percent = min(99, int(100 * share))
        if self._should_stop() or not self.row.update(percent=percent, heard_at=timezone.now()):
            raise _Interrupted
