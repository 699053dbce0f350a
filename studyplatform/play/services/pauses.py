"""Time that is given back to a run: after an outage, a slow answer or a proctor's pause."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from studyplatform.play.models import Pause, Run

_ANY = timedelta.max
_MOVED_BY_A_PAUSE = ("deadline", "soft_deadline", "abandon_at", "paused_until")


@transaction.atomic
def give_back(
    run_id: int, began_at: datetime, ended_at: datetime, cause: Pause.Cause, most: timedelta = _ANY
) -> None:
    """Stop a run's clock for an interval, except for any part that another pause covers."""
    if run := _locked_open_run(run_id):
        _stop_clock(run, began_at, ended_at, cause, most)


@transaction.atomic
def give_back_outage(began_at: datetime, ended_at: datetime) -> None:
    for run in _locked_clocks().order_by("pk"):
        _stop_clock(run, began_at, ended_at, Pause.Cause.OUTAGE)


@transaction.atomic
def pause_run(run_id: int) -> None:
    """From this commit on the log takes no action, and the run's clocks stand still."""
    if (run := _locked_open_run(run_id)) and not run.held_since:
        run.held_since = timezone.now()
        run.save(update_fields=["held_since"])


@transaction.atomic
def resume_run(run_id: int) -> None:
    if (run := _locked_open_run(run_id)) and run.held_since:
        held_since, run.held_since = run.held_since, None
        _stop_clock(run, held_since, timezone.now(), Pause.Cause.PROCTOR)
        run.save(update_fields=["held_since"])


def _locked_open_run(run_id: int) -> Run | None:
    return _locked_clocks().filter(pk=run_id).first()


def _locked_clocks() -> QuerySet[Run]:
    """After a fault everyone comes back at once, and whole rows would slow that down."""
    moments = ("created_at", "started_at", "held_since", *_MOVED_BY_A_PAUSE)
    return Run.objects.select_for_update(no_key=True).filter(ended_at=None).only(*moments)


def _stop_clock(
    run: Run, began_at: datetime, ended_at: datetime, cause: Pause.Cause, most: timedelta = _ANY
) -> None:
    # Before its first frame a run has no clock to stop, and so no pauses on record.
    clock_began = run.started_at or run.paused_until or run.created_at
    began_at = max(began_at, clock_began)
    may_overlap = run.paused_until and began_at <= run.paused_until
    earlier = list(run.pauses.order_by("began_at")) if may_overlap else []
    ending_at = {pause.began_at + pause.length: pause for pause in earlier}
    ended_at = min(ended_at, run.held_since or ended_at)
    for start, end in list(_uncovered(began_at, ended_at, earlier)):
        length = min(end - start, most)
        if length <= timedelta() or (run.deadline and run.deadline < start):
            return
        most -= length
        if (last := ending_at.get(start)) and last.cause == cause:  # the same wait goes on
            last.length += length
            last.save(update_fields=["length"])
        elif run.started_at:
            Pause.objects.create(run=run, cause=cause, began_at=start, length=length)
        run.deadline = run.deadline + length if run.deadline else None
        run.soft_deadline = run.soft_deadline + length if run.soft_deadline else None
        run.abandon_at = run.abandon_at + length if run.abandon_at else None
        run.paused_until = max(start + length, run.paused_until or start)
        run.save(update_fields=_MOVED_BY_A_PAUSE)


def _uncovered(
    start: datetime, end: datetime, pauses: Iterable[Pause]
) -> Iterator[tuple[datetime, datetime]]:
    for pause in pauses:
        if start < min(end, pause.began_at):
            yield start, min(end, pause.began_at)
        start = max(start, pause.began_at + pause.length)
    if start < end:
        yield start, end
