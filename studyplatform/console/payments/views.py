"""Who is owed what, and the batches that pay them."""

import functools
from collections.abc import Callable
from typing import Concatenate

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from studyplatform.accounts.audit_log import audit
from studyplatform.console.access import Scope, StaffRequest, for_admins
from studyplatform.console.listing import PAGE_SIZE
from studyplatform.console.payments.forms import (
    BatchForm,
    PaymentFileForm,
    PreviewedForm,
    TopUpForm,
)
from studyplatform.payments import files, hourly, ledger, overview
from studyplatform.payments.accounts import accounts_in
from studyplatform.payments.earnings import earners_in
from studyplatform.payments.models import PaymentBatch
from studyplatform.recruiters import reconciliation
from studyplatform.recruiters.reconciliation import ADVICE, Cause
from studyplatform.studies.models import Cohort
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.spec.cohort import CohortKind


def _showing_refusals[**P](
    view: Callable[Concatenate[StaffRequest, Scope, P], HttpResponse],
) -> Callable[Concatenate[StaffRequest, Scope, P], HttpResponse]:
    @functools.wraps(view)
    def wrapper(
        request: StaffRequest, scope: Scope, /, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponse:
        try:
            return view(request, scope, *args, **kwargs)
        except ledger.PaymentRefused as refusal:
            messages.error(request, str(refusal))
            return redirect(scope.url("payment"))

    return wrapper


@for_admins
def payment(request: StaffRequest, scope: Scope) -> HttpResponse:
    study = scope.study
    if scope.simulated:
        return scope.render(request, "payment/overview", {})
    earners = earners_in(study)
    accounts = accounts_in(study, earners)
    rates = hourly.hourly_pay(study, earners)
    context = {
        "protocol": current_protocol(study),
        "balances": overview.balances(accounts),
        "purge_warnings": overview.purge_warnings(accounts),
        "rates": rates,
        "shortfalls": hourly.shortfalls(rates),
        "awaiting_review": overview.unfinished_awaiting_review(study),
        "most_lines": ledger.BONUS_FILE_LINES,
        "batches": overview.batches_in(study),
        "uses_prolific": study.cohorts.filter(kind=CohortKind.PROLIFIC, simulated=False).exists(),
    }
    return scope.render(request, "payment/overview", context)


@for_admins
def people(request: StaffRequest, scope: Scope) -> HttpResponse:
    search = request.POST.get("q", "").strip()  # it may be an id, so it stays out of the address
    accounts = [] if scope.simulated else accounts_in(scope.study)
    found = [account for account in reversed(accounts) if account.is_known_as(search)]
    page = Paginator(found, PAGE_SIZE).get_page(request.POST.get("page"))
    audit(request.user, "view_identifiers", f"study:{scope.study}", page="pay by person")
    return scope.render(request, "payment/people", {"page": page, "search": search})


@for_admins
def batch(request: StaffRequest, scope: Scope, number: int) -> HttpResponse:
    shown = _batch(scope, number)
    lines = files.lines_of(shown)
    audit(request.user, "view_identifiers", f"study:{scope.study}", page=str(shown))
    context = {
        "batch": shown,
        "page": Paginator(lines, PAGE_SIZE).get_page(request.GET.get("page")),
        "rewarded_twice": files.rewarded_twice(shown),
        "most_lines": ledger.BONUS_FILE_LINES,
    }
    return scope.render(request, "payment/batch", context)


@for_admins
@require_POST
@_showing_refusals
def make_batch(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = BatchForm(scope.study.cohorts.all(), request.POST)
    if not form.is_valid():
        raise BadRequest
    made = ledger.make_batch(**form.cleaned_data, actor=request.user)
    return redirect(scope.url("payment_batch", made.number))


@for_admins
@require_POST
@_showing_refusals
def top_up(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = TopUpForm(scope.study.cohorts.all(), request.POST)
    if not form.is_valid():
        raise BadRequest
    if hourly.add_top_up(**form.cleaned_data, actor=request.user).is_prolifics:
        messages.success(request, "The adjustment is recorded. Prolific pays it with the reward.")
    else:
        messages.success(request, "The top-up is added to what is due. The next batch pays it.")
    return redirect(scope.url("payment"))


@for_admins
@require_POST
@_showing_refusals
def download(request: StaffRequest, scope: Scope, number: int) -> HttpResponse:
    file = files.hand_out(_batch(scope, number), actor=request.user)
    return HttpResponse(
        file.text,
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, file.name)},
    )


@for_admins
@require_POST
@_showing_refusals
def mark_paid(request: StaffRequest, scope: Scope, number: int) -> HttpResponse:
    ledger.mark_paid(_batch(scope, number), actor=request.user)
    messages.success(request, f"Batch {number} is marked as paid. Its page can undo that.")
    return redirect(scope.url("payment"))


@for_admins
@require_POST
@_showing_refusals
def unmark_paid(request: StaffRequest, scope: Scope, number: int) -> HttpResponse:
    ledger.unmark_paid(_batch(scope, number), actor=request.user)
    messages.success(request, f"Batch {number} is not marked as paid.")
    return redirect(scope.url("payment_batch", number))


@for_admins
@require_POST
@_showing_refusals
def cancel(request: StaffRequest, scope: Scope, number: int) -> HttpResponse:
    unused = _batch(scope, number)
    if not request.POST.get("never_used"):
        messages.error(request, "To cancel it, confirm that nobody was paid from this batch.")
        return redirect(scope.url("payment_batch", number))
    ledger.cancel_batch(unused, actor=request.user)
    messages.success(request, f"Batch {number} is cancelled, and what it held is due again.")
    return redirect(scope.url("payment"))


def _batch(scope: Scope, number: int) -> PaymentBatch:
    return get_object_or_404(overview.batches_in(scope.study), number=number)


@for_admins
def preview(request: StaffRequest, scope: Scope) -> HttpResponse:
    cohorts = _prolific_cohorts(scope)
    form = PaymentFileForm(cohorts, request.POST or None, request.FILES or None)
    if not form.is_valid():
        return scope.render(request, "payment/export", {"form": form, "cohorts": cohorts})
    cohort, entries = form.cleaned_data["cohort"], form.cleaned_data["export"]
    plan = reconciliation.plan_reconciliation(cohort, entries)
    audit(request.user, "view_identifiers", f"study:{scope.study}", page="reconciliation")
    groups = [
        (kind, ADVICE[kind], found)
        for kind in Cause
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
