from celery import shared_task

from studyplatform.analysis.queries import stale_populations
from studyplatform.analysis.services import flags, store_baselines
from studyplatform.studies.models import Study


@shared_task
def recompute_baselines(study_id: int, simulated: bool = False) -> None:
    if study := Study.objects.filter(pk=study_id).first():
        store_baselines(study, simulated=simulated)


@shared_task
def refresh_stale_baselines() -> None:
    for study_id, simulated in stale_populations():
        recompute_baselines(study_id, simulated)


@shared_task
def inspect_ended_runs() -> None:
    # Shorter than its schedule, so that a backlog never fills every worker.
    flags.inspect_ended_runs(seconds=4)
