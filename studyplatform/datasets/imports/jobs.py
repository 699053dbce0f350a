"""The job that previews and imports uploads. It finds its work in the database."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.core.exceptions import ValidationError

from studyplatform.datasets.imports.previews import ImportPreview
from studyplatform.datasets.imports.services import ImportRefused, import_runs, preview_import
from studyplatform.datasets.imports.uploads import delete_files
from studyplatform.datasets.models import Upload
from studyplatform.jobs.lease import Interrupted, Lease, LongJob
from studyplatform.jobs.queue import DATABASE_AWAY, Job
from studyplatform.studies.models import Study

Status = Upload.Status
logger = logging.getLogger(__name__)

UPLOADS = LongJob(
    Job.WORK_ON_NEXT_UPLOAD,
    lambda: Upload.objects.filter(status__in=Upload.AT_WORK),
    silent_for=timedelta(minutes=5),  # a large workbook is read without a report
    max_crashes=2,
)
_FAILED = "The server failed while working on these files, and its log says why"
_LOST = "The job worker was lost twice on these files; try fewer at a time"


def work_on_next_upload(should_stop: Callable[[], bool] = lambda: False) -> None:
    UPLOADS.run_next(
        _run, lambda lease: _refuse(lease, ImportPreview(problems=[_LOST])), should_stop
    )


def _run(lease: Lease[Upload]) -> None:
    try:
        (_preview if lease.row.status == Status.READING else _import)(lease)
    except ValidationError as error:  # the new study's slug has been taken meanwhile
        _refuse(lease, ImportPreview(problems=[each.rstrip(".") for each in error.messages]))
    except ImportRefused as refusal:
        _refuse(lease, refusal.preview)
    except (Interrupted, *DATABASE_AWAY):
        raise  # the files are not at fault, and are tried again
    except Exception:
        logger.exception("Upload %s failed", lease.row.pk)
        _refuse(lease, ImportPreview(problems=[_FAILED]))


def _preview(lease: Lease[Upload]) -> None:
    upload = lease.row
    preview = preview_import(
        upload.paths,
        upload.study,
        seed=upload.seed,
        games=upload.games,
        on_progress=partial(_report, lease),
    )
    if preview.problems:
        raise ImportRefused(preview)
    lease.finish(status=Status.PREVIEWED, preview=preview.model_dump())


def _import(lease: Lease[Upload]) -> None:
    upload = lease.row

    def note_stored(study: Study, preview: ImportPreview) -> Upload:
        if not lease.finish(status=Status.IMPORTED, preview=preview.model_dump(), study=study):
            raise Interrupted  # which rolls the import back
        upload.study = study
        return upload

    import_runs(
        upload.paths,
        upload.slug,
        actor=upload.confirmed_by,
        seed=upload.seed,
        games=upload.games,
        new_title=upload.title,
        on_progress=partial(_report, lease),
        on_stored=note_stored,
    )
    delete_files(upload)


def _refuse(lease: Lease[Upload], preview: ImportPreview) -> None:
    if not preview.problems:  # only a question, which a version added meanwhile has raised
        lease.finish(status=Status.PREVIEWED, preview=preview.model_dump())
    elif lease.finish(status=Status.REFUSED, preview=preview.model_dump()):
        delete_files(lease.row)


def _report(lease: Lease[Upload], share: float) -> None:
    lease.report(min(99, int(100 * share)))
