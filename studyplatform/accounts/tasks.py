from celery import shared_task

from studyplatform.accounts import throttle


@shared_task
def forget_old_attempts() -> None:
    throttle.forget_old_attempts()
