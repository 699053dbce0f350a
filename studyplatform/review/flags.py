"""Gathers what the quality rules need to know about an ended run."""

from collections.abc import Callable
from datetime import timedelta
from itertools import pairwise

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import GameVersion
from studyplatform.engine.contract import TaskAction
from studyplatform.jobs.queue import Job, refresh_figures, take_turn
from studyplatform.play.models import EndReason, LevelResult, LoggedAction, Purpose, Run
from studyplatform.review import rules
from studyplatform.review.models import Flag, Inspection
from studyplatform.review.rules import Finding, Timing
from studyplatform.review.services import exclude_run, naming
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import Participant, Study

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


def inspect_ended_runs(seconds: float) -> None:
    """Inspect the runs that await it, oldest first, starting none after `seconds`."""
    take_turn(Job.INSPECT_ENDED_RUNS, _waiting(Run.objects.all()), _inspect, seconds)


def inspect_runs_of(study: Study, pulse: Callable[[], None] = lambda: None) -> None:
    """Before figures are taken for keeps, so that a rule on flags holds with no job worker too."""
    for run_id in _waiting(study.runs.all()):
        _inspect(run_id)
        pulse()


def _waiting(runs: QuerySet[Run]) -> list[int]:
    waiting = runs.filter(
        purpose=Purpose.STUDY, started_at__isnull=False, ended_at__isnull=False, inspection=None
    ).exclude(protocol=None)  # imported
    return list(waiting.order_by("pk").values_list("pk", flat=True))


def _inspect(run_id: int) -> None:
    runs = Run.objects.filter(pk=run_id)
    run = runs.select_related("protocol").first()
    if run is None or run.protocol is None:
        return
    findings = findings_about(run)  # before the transaction, which on SQLite holds up every player
    ruled = run.protocol.spec.exclusions.flags
    with transaction.atomic():
        # Under the lock the run can be neither erased nor inspected by a second worker.
        if not runs.select_for_update(no_key=True).values_list("pk"):
            return
        if Inspection.objects.get_or_create(run=run)[1]:
            Flag.objects.bulk_create(
                Flag(
                    run=run,
                    kind=kind,
                    reason=finding.reason,
                    figures=finding.figures,
                    has_rule=kind in ruled,
                )
                for kind, finding in findings.items()
            )
            if any(kind in ruled for kind in findings):
                refresh_figures(run.study_id)


@transaction.atomic
def dismiss_flag(flag: Flag, *, actor: Staff | None) -> None:
    """This lifts its rule's exclusion. One made by hand stays until it is lifted too."""
    _judge_one(flag, Flag.Status.DISMISSED, "dismiss_flag", actor)


@transaction.atomic
def uphold_flag(flag: Flag, reason: str, *, actor: Staff | None) -> bool:
    """Excludes its run. False if that had been done already."""
    _judge_one(flag, Flag.Status.UPHELD, "uphold_flag", actor)
    return exclude_run(flag.run, reason, actor=actor)


@transaction.atomic
def reopen_flag(flag: Flag, *, actor: Staff | None) -> None:
    _judge_one(flag, Flag.Status.WAITING, "reopen_flag", actor)


@transaction.atomic
def dismiss_flags_of(
    study: Study, participants: QuerySet[Participant], *, actor: Staff | None
) -> int:
    """Dismiss their flags that wait to be judged, and return how many those were."""
    chosen = participants.filter(study=study).values("pk")
    waiting = Flag.objects.filter(run__participant__in=chosen, status=Flag.Status.WAITING)
    pseudonyms = sorted(set(waiting.values_list("run__participant__pseudonym", flat=True)))
    dismissed = _judge(waiting, Flag.Status.DISMISSED, actor)
    if dismissed:
        refresh_figures(study.pk)
        audit(actor, "dismiss_flags", f"study:{study}", flags=dismissed, **naming(pseudonyms))
    return dismissed


def _judge_one(flag: Flag, status: Flag.Status, verb: str, actor: Staff | None) -> None:
    if _judge(Flag.objects.filter(pk=flag.pk), status, actor):
        refresh_figures(flag.run.study_id)
        audit(actor, verb, f"study:{flag.run.study}", run=flag.run.token, kind=flag.kind)


def _judge(flags: QuerySet[Flag], status: Flag.Status, actor: Staff | None) -> int:
    changed = flags.exclude(status=status)
    if status == Flag.Status.WAITING:
        return changed.update(status=status, judged_by=None, judged_at=None)
    return changed.update(status=status, judged_by=actor, judged_at=timezone.now())
