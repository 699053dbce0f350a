from celery import shared_task

from studyplatform.play.services import clock, replays


@shared_task
def end_overdue_runs() -> None:
    clock.end_overdue_runs()


@shared_task
def replay_ended_runs() -> None:
    # Shorter than its schedule, so that a backlog never fills every worker.
    replays.replay_ended_runs(seconds=8)
