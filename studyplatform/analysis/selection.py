"""Which runs enter a baseline, and why the others do not."""

from collections.abc import Collection

from django.db import models
from django.db.models import QuerySet

from studyplatform.play.models import EndReason, Purpose, Replay, Run, Verdict
from studyplatform.studies.models import Study

DEFAULT_VERDICTS = frozenset({Verdict.FIRST, Verdict.IMPORTED})


class Exclusion(models.TextChoices):
    PRACTICE = "practice", "Practice"
    IN_PROGRESS = "in_progress", "Still being played"
    NEVER_SHOWN = "never_shown", "Ended before its first frame"
    REPLAY_DIVERGED = "replay_diverged", "A replay differs from the log"
    NOT_BLIND = "not_blind", "The player knew what is measured"
    FIRST = "first", "First run"
    REPEAT = "repeat", "Repeat run"
    DOUBTFUL = "doubtful", "Doubtful first run"
    IMPORTED = "imported", "Imported run"


def exclusion_of(
    run: Run, verdicts: Collection[str] = DEFAULT_VERDICTS, *, blind_only: bool = False
) -> Exclusion | None:
    if run.purpose != Purpose.STUDY:
        return Exclusion(run.purpose)
    if not run.ended_at:
        return Exclusion.IN_PROGRESS
    if run.verdict not in verdicts:
        return Exclusion(run.verdict)
    if not run.started_at and run.verdict != Verdict.IMPORTED:
        return Exclusion.NEVER_SHOWN
    if run.replay == Replay.DIVERGED:
        return Exclusion.REPLAY_DIVERGED
    if blind_only and run.blind is False:
        return Exclusion.NOT_BLIND
    return None


def valid_first_runs(study: Study, *, simulated: bool) -> QuerySet[Run]:
    """The first runs that nothing has excluded, with those still being played."""
    runs = study.runs.filter(simulated=simulated, purpose=Purpose.STUDY, verdict=Verdict.FIRST)
    return runs.exclude(replay=Replay.DIVERGED).exclude(ended_at__isnull=False, started_at=None)


def is_fair_attempt(run: Run, completed: bool) -> bool:
    """A level cut short by the platform's fault is not the player's failure to finish it."""
    return completed or run.end_reason != EndReason.FAULT
