import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_shutting_down

from studyplatform.analysis.exports import job as export_job
from studyplatform.analysis.exports import stored as stored_exports
from studyplatform.analysis.imports import jobs as import_jobs
from studyplatform.analysis.queries import stale_populations
from studyplatform.analysis.services import flags, store_baselines
from studyplatform.play.sweeps import sweep
from studyplatform.studies.models import Study

_shutting_down = threading.Event()


@worker_shutting_down.connect
def _note_shutdown(**details: Any) -> None:
    """A worker waits for its tasks before it stops, and some need many minutes."""
    _shutting_down.set()


@shared_task
def work_on_next_upload() -> None:
    import_jobs.work_on_next_upload(should_stop=_shutting_down.is_set)


@shared_task
def recompute_baselines(study_id: int, simulated: bool = False) -> None:
    if study := Study.objects.filter(pk=study_id).first():
        store_baselines(study, simulated=simulated)


@shared_task
def refresh_stale_baselines() -> None:
    sweep(stale_populations(), lambda population: recompute_baselines(*population))


@shared_task
def inspect_ended_runs() -> None:
    # Shorter than its schedule, so that a backlog never fills every worker.
    flags.inspect_ended_runs(seconds=4)


@shared_task
def build_next_export() -> None:
    export_job.build_next_export(should_stop=_shutting_down.is_set)


@shared_task
def expire_exports() -> None:
    stored_exports.expire_exports()
