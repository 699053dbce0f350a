"""The leaderboard's page."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from studyplatform.agents.models import GameSet, SetResult
from studyplatform.agents.pages.audience import Audience, chosen_rule
from studyplatform.agents.scores.leaderboard import (
    cards_awaiting_results,
    ranked,
    results_of,
    sets_among,
)

PAGE_SIZE = 50


def leaderboard_page(request: HttpRequest, audience: Audience) -> HttpResponse:
    cards = audience.cards().filter(competition=True)
    results = results_of(cards, chosen_rule(request))
    unexposed = "unexposed" in request.GET
    context = choice_of_set(request, audience, results) | {
        "awaiting": cards_awaiting_results().filter(pk__in=cards).count(),
        "unexposed": unexposed,
    }
    if game_set := context["game_set"]:
        results = results.filter(game_set=game_set)
        if unexposed:
            results = results.filter(earlier_runs=0, downloads=0, card__key__anonymous=False)
        context["page"] = Paginator(ranked(results), PAGE_SIZE).get_page(request.GET.get("page"))
    return audience.render(request, "leaderboard", context)


def choice_of_set(
    request: HttpRequest, audience: Audience, results: QuerySet[SetResult]
) -> dict[str, Any]:
    """The game sets that these results are on, and the one that `?set=` asks for or the first."""
    sets, asked_for = sets_among(results), request.GET.get("set")
    chosen = next((each for each in sets if not asked_for or str(each.pk) == asked_for), None)
    return {
        "sets": list(sets.items()),
        "game_set": chosen or next(iter(sets), None),
        "is_set_missing": bool(asked_for and not chosen),
        "games": _names_in(chosen or next(iter(sets), None), audience),
    }


def _names_in(game_set: GameSet | None, audience: Audience) -> list[str]:
    if not (game_set and audience.may_name(game_set.visibility)):
        return []
    return list(game_set.versions.values_list("identifier", flat=True))
