"""Keeps track of which problem reports staff have dealt with."""

from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.analysis.models import SettledReport
from studyplatform.analysis.services.exclusions import exclude_run
from studyplatform.play.models import ProblemReport


@transaction.atomic
def settle_report(report: ProblemReport, *, actor: Staff | None) -> None:
    if SettledReport.objects.get_or_create(report=report, defaults={"by": actor})[1]:
        audit(actor, "settle_report", f"study:{report.run.study}", run=report.run.token)


@transaction.atomic
def uphold_report(report: ProblemReport, reason: str, *, actor: Staff | None) -> bool:
    """Settles it, and excludes its run. False if the run was excluded already."""
    settle_report(report, actor=actor)
    return exclude_run(report.run, reason, actor=actor)


@transaction.atomic
def reopen_report(report: ProblemReport, *, actor: Staff | None) -> None:
    if SettledReport.objects.filter(report=report).delete()[0]:
        audit(actor, "reopen_report", f"study:{report.run.study}", run=report.run.token)
