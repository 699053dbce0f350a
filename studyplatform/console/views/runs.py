from dataclasses import replace
from typing import Any

from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from studyplatform.analysis.models import HandExclusion
from studyplatform.analysis.queries import flags_on, reports_on
from studyplatform.analysis.selection import exclusion_of, with_exclusions
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.forms.runs import RunFilter
from studyplatform.console.listing import page_of
from studyplatform.console.views.pictures import board_picture
from studyplatform.play.models import Run
from studyplatform.play.playback.frames import HAS_LOG, actions_with_frames


@for_researchers
def run_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    chosen = RunFilter(request.GET, scope)
    runs = with_exclusions(chosen.runs()).annotate(has_log=HAS_LOG).select_related("participant")
    page = page_of(request, runs)
    context = {"filter": chosen, "page": page, "rows": [(run, exclusion_of(run)) for run in page]}
    return scope.render(request, "runs", context)


@for_researchers
def run_detail(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs.annotate(has_log=HAS_LOG), token=token)
    if "at" in request.GET:
        place = {"action": request.GET["at"]}
        return redirect(reverse("console:replay", args=[scope.study.slug, token], query=place))
    context = review_of(run) | {
        "last_board": actions_with_frames(run).values_list("number", flat=True).last(),
        "exclusion": exclusion_of(run),
        "flags": flags_on(Run.objects.filter(pk=run.pk)).order_by("pk"),
    }
    return replace(scope, simulated=run.simulated).render(request, "run", context)


def review_of(run: Run) -> dict[str, Any]:
    """What `run_reports.html` and `run_exclusion.html` show, here and in the replay viewer."""
    on_it = Q(run=run) | Q(participant__runs=run)
    history = HandExclusion.objects.filter(on_it).distinct().order_by("pk")
    return {
        "run": run,
        "history": history.select_related("made_by", "lifted_by"),
        "is_excluded_by_hand": history.filter(run=run, lifted_at=None).exists(),
        "reports": reports_on(Run.objects.filter(pk=run.pk)).order_by("pk"),
    }


@for_researchers
def board(request: StaffRequest, scope: Scope, token: str, number: int) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    logged = actions_with_frames(run).filter(number=number).first()
    if logged is None:
        raise Http404("No frame is stored for that action.")
    return board_picture(bytes(logged.frames), of_task=run.is_task)
