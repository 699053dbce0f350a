import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_shutting_down

from studyplatform.datasets.exports import job as export_job
from studyplatform.datasets.exports import stored as stored_exports
from studyplatform.datasets.imports import jobs as import_jobs

_shutting_down = threading.Event()


@worker_shutting_down.connect
def _note_shutdown(**details: Any) -> None:
    """A worker waits for its tasks before it stops, and some need many minutes."""
    _shutting_down.set()


@shared_task
def work_on_next_upload() -> None:
    import_jobs.work_on_next_upload(should_stop=_shutting_down.is_set)


@shared_task
def build_next_export() -> None:
    export_job.build_next_export(should_stop=_shutting_down.is_set)


@shared_task
def expire_exports() -> None:
    stored_exports.expire_exports()
