from celery import shared_task

from studyplatform.play.sweeps import sweep
from studyplatform.results.queries import stale_populations
from studyplatform.results.services import store_baselines
from studyplatform.studies.models import Study


@shared_task
def recompute_baselines(study_id: int, simulated: bool = False) -> None:
    if study := Study.objects.filter(pk=study_id).first():
        store_baselines(study, simulated=simulated)


@shared_task
def refresh_stale_baselines() -> None:
    sweep(stale_populations(), lambda population: recompute_baselines(*population))
