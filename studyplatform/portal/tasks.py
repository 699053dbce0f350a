from celery import shared_task

from studyplatform.lab import tending


@shared_task
def tend_lab_rooms() -> None:
    tending.tend_rooms()
