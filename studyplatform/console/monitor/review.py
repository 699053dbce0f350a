"""Staff judge flags and problem reports, and exclude runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.listing import page_of
from studyplatform.console.monitor.forms import FlagFilter, ReportFilter
from studyplatform.play.models import Purpose, Run
from studyplatform.review import flags, services
from studyplatform.review.queries import flags_on, reports_on


@dataclass(frozen=True)
class _Decision:
    carry_out: Callable[[], bool | None]
    confirmation: str


@for_researchers
def flag_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    chosen = FlagFilter(request.GET, scope)
    page = page_of(request, chosen.narrow(flags_on(chosen.runs())))
    return scope.render(request, "monitor/flags", {"filter": chosen, "page": page})


@for_researchers
def report_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    chosen = ReportFilter(request.GET, scope)
    page = page_of(request, chosen.narrow(reports_on(chosen.runs())))
    return scope.render(request, "monitor/reports", {"filter": chosen, "page": page})


@require_POST
@for_researchers
def judge_flag(request: StaffRequest, scope: Scope, flag_id: int) -> HttpResponse:
    flag = get_object_or_404(flags_on(scope.study.runs.all()), pk=flag_id)
    actor, reason = request.user, request.POST.get("reason", "")
    decisions = {
        "exclude": _Decision(
            lambda: flags.uphold_flag(flag, reason, actor=actor),
            "The flag is upheld, and its run is excluded.",
        ),
        "dismiss": _Decision(
            lambda: flags.dismiss_flag(flag, actor=actor), "The flag is dismissed."
        ),
        "reopen": _Decision(
            lambda: flags.reopen_flag(flag, actor=actor), "The flag waits to be judged again."
        ),
    }
    return _decide(request, scope, flag.run, decisions)


@require_POST
@for_researchers
def judge_report(request: StaffRequest, scope: Scope, report_id: int) -> HttpResponse:
    report = get_object_or_404(reports_on(scope.study.runs.all()), pk=report_id)
    actor, reason = request.user, request.POST.get("reason", "")
    decisions = {
        "exclude": _Decision(
            lambda: services.uphold_report(report, reason, actor=actor),
            "The run is excluded, and the report is marked as dealt with.",
        ),
        "settle": _Decision(
            lambda: services.settle_report(report, actor=actor),
            "The report is marked as dealt with.",
        ),
        "reopen": _Decision(
            lambda: services.reopen_report(report, actor=actor), "The report is open again."
        ),
    }
    return _decide(request, scope, report.run, decisions)


@require_POST
@for_researchers
def judge_run(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token, purpose=Purpose.STUDY)
    actor, reason = request.user, request.POST.get("reason", "")
    decisions = {
        "exclude": _Decision(
            lambda: services.exclude_run(run, reason, actor=actor), "The run is excluded."
        ),
        "include": _Decision(
            lambda: services.include_run(run, actor=actor), "The run’s exclusion is lifted."
        ),
    }
    return _decide(request, scope, run, decisions)


def way_back(request: StaffRequest, otherwise: str) -> str:
    """The page from which a form was sent, if it is one of ours."""
    sent_from = request.POST.get("next", "")
    is_ours = sent_from.startswith("/") and url_has_allowed_host_and_scheme(sent_from, None)
    return sent_from if is_ours else otherwise


def _decide(
    request: StaffRequest, scope: Scope, run: Run, decisions: Mapping[str, _Decision]
) -> HttpResponse:
    decision = decisions.get(request.POST.get("decision", ""))
    if decision is None:
        raise BadRequest(f"The decision must be one of: {', '.join(decisions)}.")
    back = way_back(request, scope.url("run", run.token))
    try:
        was_new = decision.carry_out()
    except ValidationError as error:
        context = {"run": run, "error": error.messages[0], "back": back}
        return scope.render(request, "monitor/reason", context)
    messages.success(request, decision.confirmation)
    if was_new is False and (reason := request.POST.get("reason")):
        note = f"It was excluded already, so the earlier reason stands, not yours: “{reason}”"
        messages.error(request, note)
    return redirect(back)
