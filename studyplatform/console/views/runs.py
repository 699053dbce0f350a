from dataclasses import replace

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyplatform.analysis.selection import exclusion_of
from studyplatform.console.access import Scope, StaffRequest, in_study
from studyplatform.console.views.people import PAGE_SIZE
from studyplatform.console.views.pictures import board_picture
from studyplatform.play.models import Verdict


@in_study
def run_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    found = scope.study.runs.filter(simulated=scope.simulated).select_related("participant")
    if search := request.GET.get("q", "").replace("\0", "").strip():
        names = ("token", "participant__pseudonym", "game_identifier", "source_id")
        found = found.filter(
            Q(*((f"{name}__icontains", search) for name in names), _connector="OR")
        )
    if (verdict := request.GET.get("verdict")) in Verdict.values:
        found = found.filter(verdict=verdict)
    page = Paginator(found.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "rows": [(run, exclusion_of(run)) for run in page],
        "search": search,
        "verdict": verdict,
        "verdicts": Verdict.choices,
    }
    return scope.render(request, "runs", context)


@in_study
def run_detail(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    context = {"run": run, "exclusion": exclusion_of(run)}
    return replace(scope, simulated=run.simulated).render(request, "run", context)


@in_study
def board(request: StaffRequest, scope: Scope, token: str, number: int) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    return board_picture(bytes(get_object_or_404(run.actions, number=number).frames))
