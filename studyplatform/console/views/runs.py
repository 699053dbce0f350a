from dataclasses import replace

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyplatform.analysis.models import HandExclusion
from studyplatform.analysis.queries import flags_on, reports_on
from studyplatform.analysis.selection import exclusion_of, with_exclusions
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.forms.runs import RunFilter
from studyplatform.console.listing import page_of
from studyplatform.console.views.pictures import board_picture
from studyplatform.play.models import Run


@for_researchers
def run_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    chosen = RunFilter(request.GET, scope)
    page = page_of(request, with_exclusions(chosen.runs()).select_related("participant"))
    context = {"filter": chosen, "page": page, "rows": [(run, exclusion_of(run)) for run in page]}
    return scope.render(request, "runs", context)


@for_researchers
def run_detail(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    just_this = scope.study.runs.filter(token=token)
    run = get_object_or_404(just_this)
    on_it = Q(run=run) | Q(participant__runs=run)
    history = HandExclusion.objects.filter(on_it).distinct().order_by("pk")
    context = {
        "run": run,
        "number": _action_shown(request, run),
        "exclusion": exclusion_of(run),
        "history": history.select_related("made_by", "lifted_by"),
        "is_excluded_by_hand": history.filter(run=run, lifted_at=None).exists(),
        "flags": flags_on(just_this).order_by("pk"),
        "reports": reports_on(just_this).order_by("pk"),
    }
    return replace(scope, simulated=run.simulated).render(request, "run", context)


def _action_shown(request: StaffRequest, run: Run) -> int:
    try:
        return max(0, min(int(request.GET["at"]), run.action_count))
    except (KeyError, ValueError):
        return run.action_count


@for_researchers
def board(request: StaffRequest, scope: Scope, token: str, number: int) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    return board_picture(bytes(get_object_or_404(run.actions, number=number).frames))
