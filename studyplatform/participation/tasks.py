from celery import shared_task

from studyplatform.participation import quotas, tallies, targets


@shared_task
def free_abandoned_seats() -> None:
    quotas.free_abandoned_seats()


@shared_task
def refresh_tallies() -> None:
    tallies.refresh_tallies()


@shared_task
def close_studies_at_target() -> None:
    targets.close_studies_at_target()
