"""Queues audits, runs them one at a time, and stores what they find."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from studyplatform.accounts.audit_log import audit as log_change
from studyplatform.accounts.models import Staff
from studyplatform.bots.audit.plan import Plan
from studyplatform.bots.audit.runner import AuditFailed, Findings, Progress, run_audit
from studyplatform.catalog.models import GameAudit, GameVersion
from studyplatform.catalog.queries import unfinished_audits
from studyplatform.engine.frames import pack_frames
from studyplatform.engine.solutions import parse_solution

Status = GameAudit.Status

SILENT_FOR = timedelta(seconds=45)  # longer than SQLite may make a writer wait
MAX_STARTS = 3
_REPORT_EVERY_SECONDS = 1


class _Stop(Exception):
    """The audit was cancelled or given to another job, or the worker is shutting down."""


def audit_now(
    version: GameVersion, *, actions: int, seed: int, on_progress: Callable[[Progress], None]
) -> GameAudit:
    """Audit outside the queue. Only the result is stored, so an interruption leaves nothing."""
    findings = run_audit(_plan(version, actions, seed), on_progress)
    return GameAudit.objects.create(version=version, actions=actions, seed=seed, **_done(findings))


def request_audit(version: GameVersion, *, actions: int, seed: int, actor: Staff) -> GameAudit:
    """The row is the request: the schedule finds it, whatever has become of the broker."""
    try:
        with transaction.atomic():
            log_change(actor, "request_audit", f"game:{version}", actions=actions, seed=seed)
            return GameAudit.objects.create(version=version, actions=actions, seed=seed)
    except IntegrityError:
        raise ValidationError("This version is being audited already.") from None


@transaction.atomic
def cancel_audit(version: GameVersion, *, actor: Staff) -> None:
    """A running job notices when it next reports its progress."""
    if unfinished_audits().filter(version=version).update(**_ended(Status.CANCELLED)):
        log_change(actor, "cancel_audit", f"game:{version}")


def run_next_audit(should_stop: Callable[[], bool] = lambda: False) -> None:
    """Run the oldest queued audit, unless one is running. Any number of calls may overlap."""
    _recover_silent_audits()
    if audit := _claim_next():
        _run(audit, should_stop)


def _recover_silent_audits() -> None:
    silent = unfinished_audits().filter(
        status=Status.RUNNING, heard_at__lt=timezone.now() - SILENT_FOR
    )
    if silent.exists():  # on SQLite even an update of nothing takes the write lock
        cause = f"The job worker stopped during each of {MAX_STARTS} tries."
        silent.filter(starts__gte=MAX_STARTS).update(**_ended(Status.FAILED, cause))
        silent.update(status=Status.QUEUED, percent=0, note="")


def _claim_next() -> GameAudit | None:
    waiting = list(unfinished_audits())
    if not waiting or any(audit.status == Status.RUNNING for audit in waiting):
        return None
    audit = waiting[0]
    unclaimed = GameAudit.objects.filter(pk=audit.pk, status=Status.QUEUED, starts=audit.starts)
    audit.starts += 1
    with suppress(IntegrityError), transaction.atomic():  # another job claimed another audit
        if unclaimed.update(status=Status.RUNNING, starts=audit.starts, heard_at=timezone.now()):
            return audit
    return None


def _run(audit: GameAudit, should_stop: Callable[[], bool]) -> None:
    ours = GameAudit.objects.filter(pk=audit.pk, status=Status.RUNNING, starts=audit.starts)
    report_due = 0.0

    def report(progress: Progress) -> None:
        nonlocal report_due
        if should_stop():
            raise _Stop
        if time.monotonic() >= report_due:
            report_due = time.monotonic() + _REPORT_EVERY_SECONDS
            percent = int(100 * progress.share)
            if not ours.update(percent=percent, note=progress.doing, heard_at=timezone.now()):
                raise _Stop

    try:
        findings = run_audit(_plan(audit.version, audit.actions, audit.seed), report)
    except _Stop:
        # An orderly stop is not the audit's fault, so it does not use up a start.
        ours.update(status=Status.QUEUED, starts=F("starts") - 1, percent=0, note="")
    except AuditFailed as error:
        ours.update(**_ended(Status.FAILED, str(error)))
    else:
        ours.update(**_done(findings))


def _plan(version: GameVersion, actions: int, seed: int) -> Plan:
    return Plan(
        game=version.identifier,
        blueprint=version.blueprint,
        level_count=version.level_count,
        solution=parse_solution(version.solution) if version.solution else None,
        baseline_actions=version.baseline_actions,
        is_practice=version.is_practice,
        actions=actions,
        seed=seed,
        step_timeout=settings.STEP_TIMEOUT,
    )


def _ended(status: Status, note: str = "") -> dict[str, Any]:
    return {"status": status, "note": note, "ended_at": timezone.now()}


def _done(findings: Findings) -> dict[str, Any]:
    return _ended(Status.DONE) | {
        "percent": 100,
        "results": findings.report.model_dump(mode="json"),
        "boards": pack_frames(findings.boards),
    }
