from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyplatform.analysis.selection import exclusion_of
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.listing import search_and_page
from studyplatform.console.views.pictures import board_picture
from studyplatform.play.models import Verdict


@for_researchers
def run_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    found = scope.study.runs.filter(simulated=scope.simulated).select_related("participant")
    if (verdict := request.GET.get("verdict")) in Verdict.values:
        found = found.filter(verdict=verdict)
    searched = ("token", "participant__pseudonym", "game_identifier", "source_id")
    context = search_and_page(request, found, *searched)
    context |= {
        "rows": [(run, exclusion_of(run)) for run in context["page"]],
        "verdict": verdict,
        "verdicts": Verdict.choices,
    }
    return scope.render(request, "runs", context)


@for_researchers
def run_detail(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    context = {"run": run, "exclusion": exclusion_of(run)}
    return replace(scope, simulated=run.simulated).render(request, "run", context)


@for_researchers
def board(request: StaffRequest, scope: Scope, token: str, number: int) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    return board_picture(bytes(get_object_or_404(run.actions, number=number).frames))
