"""Prolific's export: bring it, see what it would change, apply it."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyplatform.accounts.services import audit
from studyplatform.console.access import Scope, StaffRequest, for_admins
from studyplatform.console.forms.payment import ExportForm, PreviewedForm
from studyplatform.fieldwork.payment import reconciliation
from studyplatform.fieldwork.payment.mismatches import ADVICE, Kind
from studyplatform.studies.models import Cohort
from studyplatform.studies.spec.cohort import CohortKind


@for_admins
def preview(request: StaffRequest, scope: Scope) -> HttpResponse:
    cohorts = _prolific_cohorts(scope)
    form = ExportForm(cohorts, request.POST or None, request.FILES or None)
    if not form.is_valid():
        return scope.render(request, "payment/export", {"form": form, "cohorts": cohorts})
    cohort, entries = form.cleaned_data["cohort"], form.cleaned_data["export"]
    plan = reconciliation.plan_reconciliation(cohort, entries)
    audit(request.user, "view_identifiers", f"study:{scope.study}", page="reconciliation")
    groups = [
        (kind, ADVICE[kind], found)
        for kind in Kind
        if (found := [each for each in plan.mismatches if each.kind == kind])
    ]
    context = {
        "cohort": cohort,
        "plan": plan,
        "groups": groups,
        "submissions": len(entries),
        "entries": PreviewedForm.pack(entries),
    }
    return scope.render(request, "payment/preview", context)


@for_admins
@require_POST
def apply(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = PreviewedForm(_prolific_cohorts(scope), request.POST)
    if not form.is_valid():
        messages.error(request, "That preview is no longer valid. Choose the export again.")
        return redirect(scope.url("reconcile"))
    plan = reconciliation.reconcile(**form.cleaned_data, actor=request.user)
    done = f"Submissions updated: {len(plan.updated)}. Withdrawn: {len(plan.returned)}."
    messages.success(request, done if plan.changes_anything else "That was applied already.")
    return redirect(scope.url("payment"))


def _prolific_cohorts(scope: Scope) -> QuerySet[Cohort]:
    return scope.study.cohorts.filter(kind=CohortKind.PROLIFIC, simulated=False).order_by("pk")
