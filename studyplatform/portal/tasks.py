from celery import shared_task

from studyplatform.lab import cleanup


@shared_task
def tend_lab_rooms() -> None:
    cleanup.tend_rooms()
