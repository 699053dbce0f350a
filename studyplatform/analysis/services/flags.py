"""Raises quality flags, and records what staff make of them."""

import time
from collections.abc import Callable
from itertools import takewhile

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.analysis.models import Flag, Inspection
from studyplatform.analysis.quality.evidence import findings_about
from studyplatform.analysis.services.exclusions import exclude_run, naming
from studyplatform.play.models import Purpose, Run
from studyplatform.play.sweeps import sweep
from studyplatform.studies.models import Participant, Study


def inspect_ended_runs(seconds: float) -> None:
    """Inspect the runs that await it, oldest first, starting none after `seconds`."""
    stop_at = time.monotonic() + seconds
    sweep(takewhile(lambda _: time.monotonic() < stop_at, _waiting(Run.objects.all())), _inspect)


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
        audit(actor, "dismiss_flags", f"study:{study}", flags=dismissed, **naming(pseudonyms))
    return dismissed


def _judge_one(flag: Flag, status: Flag.Status, verb: str, actor: Staff | None) -> None:
    if _judge(Flag.objects.filter(pk=flag.pk), status, actor):
        audit(actor, verb, f"study:{flag.run.study}", run=flag.run.token, kind=flag.kind)


def _judge(flags: QuerySet[Flag], status: Flag.Status, actor: Staff | None) -> int:
    changed = flags.exclude(status=status)
    if status == Flag.Status.WAITING:
        return changed.update(status=status, judged_by=None, judged_at=None)
    return changed.update(status=status, judged_by=actor, judged_at=timezone.now())
