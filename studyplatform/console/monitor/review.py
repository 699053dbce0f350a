"""Staff judge flags and problem reports, and exclude runs."""

from collections.abc import Callable, Mapping

from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.forms import next_page
from studyplatform.console.listing import page_of
from studyplatform.console.monitor.forms import FlagFilter, ReportFilter
from studyplatform.play.models import Purpose, Run
from studyplatform.review import flags, services
from studyplatform.review.queries import flags_on, reports_on

# By each button's name: the service that it calls, and what to tell whoever pressed it.
type _Decisions = Mapping[str, tuple[Callable[..., bool | None], str]]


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
    decisions: _Decisions = {
        "exclude": (flags.uphold_flag, "The flag is upheld, and its run is excluded."),
        "dismiss": (flags.dismiss_flag, "The flag is dismissed."),
        "reopen": (flags.reopen_flag, "The flag waits to be judged again."),
    }
    return _decide(request, scope, flag, flag.run, decisions)


@require_POST
@for_researchers
def judge_report(request: StaffRequest, scope: Scope, report_id: int) -> HttpResponse:
    report = get_object_or_404(reports_on(scope.study.runs.all()), pk=report_id)
    decisions: _Decisions = {
        "exclude": (
            services.uphold_report,
            "The run is excluded, and the report is marked as dealt with.",
        ),
        "settle": (services.settle_report, "The report is marked as dealt with."),
        "reopen": (services.reopen_report, "The report is open again."),
    }
    return _decide(request, scope, report, report.run, decisions)


@require_POST
@for_researchers
def judge_run(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token, purpose=Purpose.STUDY)
    decisions: _Decisions = {
        "exclude": (services.exclude_run, "The run is excluded."),
        "include": (services.include_run, "The run’s exclusion is lifted."),
    }
    return _decide(request, scope, run, run, decisions)


def _decide(
    request: StaffRequest, scope: Scope, subject: Model, run: Run, decisions: _Decisions
) -> HttpResponse:
    decision, reason = request.POST.get("decision", ""), request.POST.get("reason", "")
    if decision not in decisions:
        raise BadRequest(f"The decision must be one of: {', '.join(decisions)}.")
    service, confirmation = decisions[decision]
    arguments = (subject, reason) if decision == "exclude" else (subject,)
    back = next_page(request, scope.url("run", run.token))
    try:
        was_new = service(*arguments, actor=request.user)
    except ValidationError as error:
        context = {"run": run, "error": error.messages[0], "back": back}
        return scope.render(request, "monitor/reason", context)
    messages.success(request, confirmation)
    if was_new is False and reason:
        note = f"It was excluded already, so the earlier reason stands, not yours: “{reason}”"
        messages.error(request, note)
    return redirect(back)
