"""Time that is given back to a run: after an outage, a slow answer or a proctor's pause."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from studyplatform.play.models import Pause, Run


@transaction.atomic
def give_back(run_id: int, began_at: datetime, ended_at: datetime, cause: Pause.Cause) -> None:
    """Stop a run's clock for an interval, except for any part that another pause covers."""
    if run := _locked_open_run(run_id):
        _stop_clock(run, began_at, min(ended_at, run.held_since or ended_at), cause)


@transaction.atomic
def pause_run(run_id: int) -> None:
    """From this commit on the log takes no action, and the run's clocks stand still."""
    if (run := _locked_open_run(run_id)) and not run.held_since:
        run.held_since = timezone.now()
        run.save(update_fields=["held_since"])


@transaction.atomic
def resume_run(run_id: int) -> None:
    if (run := _locked_open_run(run_id)) and run.held_since:
        _stop_clock(run, run.held_since, timezone.now(), Pause.Cause.PROCTOR)
        run.held_since = None
        run.save(update_fields=["held_since"])


def _locked_open_run(run_id: int) -> Run | None:
    return Run.objects.select_for_update(no_key=True).filter(pk=run_id, ended_at=None).first()


def _stop_clock(run: Run, began_at: datetime, ended_at: datetime, cause: Pause.Cause) -> None:
    began_at = max(filter(None, [began_at, run.created_at, run.started_at, run.paused_until]))
    length = ended_at - began_at
    if length <= timedelta() or (run.deadline and run.deadline < began_at):
        return
    last = run.pauses.order_by("pk").last()
    if last and last.cause == cause and run.paused_until == began_at:  # the same wait goes on
        last.length += length
        last.save(update_fields=["length"])
    elif run.started_at:  # before its first frame there is no clock to stop
        Pause.objects.create(run=run, cause=cause, began_at=began_at, length=length)
    run.deadline = run.deadline + length if run.deadline else None
    run.soft_deadline = run.soft_deadline + length if run.soft_deadline else None
    run.abandon_at = run.abandon_at + length if run.abandon_at else None
    run.paused_until = ended_at
    run.save(update_fields=["deadline", "soft_deadline", "abandon_at", "paused_until"])
