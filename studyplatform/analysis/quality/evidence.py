"""Gathers what the quality rules need to know about an ended run."""

from datetime import timedelta
from itertools import pairwise

from django.db.models import Count, Min, Q

from studyplatform.analysis.models import Flag
from studyplatform.analysis.quality import rules
from studyplatform.analysis.quality.rules import Finding, Timing
from studyplatform.catalog.models import GameVersion
from studyplatform.engine.contract import TaskAction
from studyplatform.play.models import EndReason, LevelResult, LoggedAction, Purpose, Run
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import Participant

# Without a solution, the best of fewer runs than this says little about what is possible.
FINISHERS_FOR_A_RECORD = 10
# Leaving the study is a right, and a fault or a cap is not the player's doing.
_LET_GO = (EndReason.GAVE_UP, EndReason.TIME_LIMIT, EndReason.ABANDONED)
_REPEATING = (TaskAction.UNDO, TaskAction.REDO)  # a held key sends these at a machine's pace


def findings_about(run: Run) -> dict[Flag.Kind, Finding]:
    columns = ("run", "action_id", "data", "received_at", "think_ms")
    log = list(run.actions.only(*columns).order_by("number"))
    timings = _timings(log, simulated=run.simulated)
    lasted = sum(each.gap_ms for each in timings) / 1000 if run.simulated else _seconds_open(run)
    levels = [
        LevelCount(*row)
        for row in run.levels.values_list("level", "actions", "completed", "resets")
    ]
    found = {
        Flag.Kind.INHUMAN_TIMING: rules.inhuman_timing(
            [t for t, row in zip(timings, log[1:], strict=True) if row.action_id not in _REPEATING]
        ),
        Flag.Kind.TAB_HIDDEN: rules.tab_hidden(
            run.hidden_for.total_seconds(), run.longest_hidden.total_seconds(), lasted
        ),
        Flag.Kind.SHARED_BROWSER: rules.shared_browser(_others_in_their_browsers(run)),
    }
    if run.is_task:
        found[Flag.Kind.NO_ATTEMPT] = _no_attempt_at_task(run, log, lasted)
    elif run.end_reason in _LET_GO:
        actions = [(each.action_id, repr(each.data)) for each in log[1:]]
        found[Flag.Kind.NO_ATTEMPT] = rules.no_attempt(actions, run.levels_completed, lasted)
    if not run.is_task and rules.could_be_near_optimal(levels):
        found[Flag.Kind.NEAR_OPTIMAL] = rules.near_optimal(levels, _fewest_known(run))
    return {kind: finding for kind, finding in found.items() if finding}


def _no_attempt_at_task(run: Run, log: list[LoggedAction], lasted: float) -> Finding | None:
    if run.end_reason not in (*_LET_GO, EndReason.OUT_OF_TRIALS):
        return None
    actions = [each.action_id for each in log[1:] if each.action_id != TaskAction.DESCRIBE]
    trials = actions.count(TaskAction.SUBMIT)
    return rules.no_attempt_at_task(len(actions) - trials, trials, run.levels_completed, lasted)


def _timings(log: list[LoggedAction], *, simulated: bool) -> list[Timing]:
    if simulated:  # they report think times without waiting them out
        return [Timing(each.think_ms or 0, each.think_ms) for each in log[1:]]
    return [
        Timing((each.received_at - before.received_at) / timedelta(milliseconds=1), each.think_ms)
        for before, each in pairwise(log)
    ]


def _seconds_open(run: Run) -> float:
    if not (run.started_at and run.ended_at):
        return 0
    paused = sum(run.pauses.values_list("length", flat=True), timedelta())
    return max(0, (run.ended_at - run.started_at - paused).total_seconds())


def _others_in_their_browsers(run: Run) -> int:
    """Whoever came later cannot have helped this run. Their own runs carry the flag."""
    links = Participant.browsers.through.objects
    theirs = links.filter(participant=run.participant_id).values("browser")
    others = Participant.objects.filter(
        pk__in=links.filter(browser__in=theirs).values("participant"),
        study=run.study_id,
        simulated=run.simulated,
        joined_at__lte=run.ended_at,
    )
    return others.exclude(person=run.person_id).count()


def _fewest_known(run: Run) -> dict[int, int]:
    """By level: from the game's solution, the arcade, and the study's other runs."""
    solution = GameVersion.objects.values_list("solution", flat=True).get(runs=run)
    # A solution is checked under seed 0 only.
    steps = solution["levels"] if solution and run.seed == 0 else []
    fewest = {level: len(actions) for level, actions in enumerate(steps, start=1)}
    others = LevelResult.objects.filter(
        Q(run__study=run.study_id, run__simulated=run.simulated) | Q(run__purpose=Purpose.ARCADE),
        run__game_version=run.game_version_id,
        run__seed=run.seed,
        completed=True,
    ).exclude(run=run)
    records = others.values_list("level").annotate(Min("actions"), Count("pk")).order_by()
    for level, record, finishers in records:
        if level in fewest or finishers >= FINISHERS_FOR_A_RECORD:
            fewest[level] = min(record, fewest.get(level, record))
    return fewest
