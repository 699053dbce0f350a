"""The replay viewer: its page, what that page fetches, and the choice of a second run."""

from dataclasses import dataclass, replace
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.listing import PAGE_SIZE, holding, page_of
from studyplatform.console.pictures import board_picture
from studyplatform.console.runs.forms import RunFilter
from studyplatform.play.models import Run
from studyplatform.play.playback import HAS_LOG, Pane, actions_with_frames, outline_of, piece_of
from studyplatform.results.peers import peers_by_level, peers_of
from studyplatform.review.models import HandExclusion
from studyplatform.review.queries import flags_on, reports_on
from studyplatform.review.selection import Exclusion, exclusion_of, with_exclusions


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
    return board_picture(bytes(logged.frames), run.env_kind.palette)


@dataclass(frozen=True)
class StudyPane(Pane):
    exclusion: Exclusion | None


@for_researchers
def replay(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs.annotate(has_log=HAS_LOG), token=token)
    asked_for = _typed(request, "beside")
    beside = peers_of(run).filter(token=asked_for).first() if asked_for else None
    context = review_of(run) | {
        "panes": [_pane(scope, each) for each in (run, beside) if each],
        "beside": beside,
        "is_beside_refused": bool(asked_for and not beside),
        "peers": peers_by_level(run),
    }
    return replace(scope, simulated=run.simulated).render(request, "replay/watch", context)


@for_researchers
def choose_beside(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    search = _typed(request, "q")
    others = peers_of(run).exclude(pk=run.pk)
    found = holding(others, search, "token", "participant__pseudonym", "source_id", "earlier_id")
    page = Paginator(_best_first(found), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "run": run,
        "action": _typed(request, "action"),
        "search": search,
        "peers": peers_by_level(run),
        "page": page,
        "rows": [(other, exclusion_of(other)) for other in page],
    }
    return replace(scope, simulated=run.simulated).render(request, "replay/choose", context)


@for_researchers
def outline(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    return JsonResponse(
        outline_of(run, with_reports=True), json_dumps_params={"separators": (",", ":")}
    )


@for_researchers
def piece(request: StaffRequest, scope: Scope, token: str, index: int) -> HttpResponse:
    run = get_object_or_404(scope.study.runs, token=token)
    return HttpResponse(piece_of(run, index), content_type="application/octet-stream")


def _pane(scope: Scope, run: Run) -> StudyPane:
    address = reverse("console:replay", args=[scope.study.slug, run.token])
    return StudyPane(run, address, exclusion_of(run))


def _typed(request: StaffRequest, name: str) -> str:
    return request.GET.get(name, "").replace("\0", "").strip()


def _best_first(runs: QuerySet[Run]) -> QuerySet[Run]:
    listed = with_exclusions(runs).select_related("participant")
    return listed.order_by("-levels_completed", "action_count", "pk")
