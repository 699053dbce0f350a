from celery import shared_task

from studyplatform.review import flags


@shared_task
def inspect_ended_runs() -> None:
    # Shorter than its schedule, so that a backlog never fills every worker.
    flags.inspect_ended_runs(seconds=4)
