"""An agent's run in the replay viewer, with its reasoning, and perhaps a person's beside it."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404

from studyplatform.agents.models import CardRun, Scorecard
from studyplatform.agents.pages.audience import Audience
from studyplatform.agents.pages.game import human_runs_of
from studyplatform.play.models import Purpose, Run
from studyplatform.play.playback import HAS_LOG, Pane, outline_of, piece_of


def replay_page(request: HttpRequest, audience: Audience, token: str, run: str) -> HttpResponse:
    card = audience.card(token)
    entry = _agents_run(audience, card, run)
    panes = [Pane(entry.run, audience.url("card_replay", token, run))]
    asked_for = request.GET.get("beside", "").replace("\0", "")
    if beside := _people_beside(audience, card, entry).filter(token=asked_for).first():
        panes.append(Pane(beside, f"{panes[0].address}beside/{beside.token}/"))
    context = {
        "card": card,
        "run": entry.run,
        "panes": panes,
        "is_beside_refused": bool(asked_for and not beside),
    }
    return audience.render(request, "replay", context)


def watched_run(audience: Audience, token: str, run: str, beside: str = "") -> Run:
    """The run whose outline or frames are asked for: the agent's, or the one beside it."""
    card = audience.card(token)
    entry = _agents_run(audience, card, run)
    if not beside:
        return entry.run
    return get_object_or_404(_people_beside(audience, card, entry), token=beside)


def replay_data(audience: Audience, run: Run, index: int | None) -> HttpResponse:
    """A piece of its frames, or with no index its outline."""
    if index is None:
        return JsonResponse(outline_of(run), json_dumps_params={"separators": (",", ":")})
    reasoning_as = audience.masked_json if run.purpose == Purpose.AGENT else None
    piece = piece_of(run, index, reasoning_as=reasoning_as)
    return HttpResponse(piece, content_type="application/octet-stream")


def _agents_run(audience: Audience, card: Scorecard, token: str) -> CardRun:
    entries = CardRun.objects.filter(game__card=card).select_related("run", "game__version")
    entry = get_object_or_404(entries.defer("game__version__source"), run__token=token)
    if not audience.may_see(entry.game.version.identifier):
        raise Http404
    return entry


def _people_beside(audience: Audience, card: Scorecard, entry: CardRun) -> QuerySet[Run]:
    theirs = human_runs_of(audience, card, entry.game)
    return Run.objects.filter(HAS_LOG, pk__in=theirs.values("run"))
