from celery import shared_task

from studyplatform.privacy import retention


@shared_task
def enforce_retention() -> None:
    retention.enforce_retention()
