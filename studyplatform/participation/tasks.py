from celery import shared_task

from studyplatform.participation import coverage, quotas


@shared_task
def free_abandoned_seats() -> None:
    quotas.free_abandoned_seats()


@shared_task
def refresh_tallies() -> None:
    coverage.refresh_tallies()


@shared_task
def close_studies_at_target() -> None:
    coverage.close_studies_at_target()
