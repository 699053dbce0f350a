"""The leaderboard's page."""

from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from studyplatform.agents.models import GameSet, SetResult
from studyplatform.agents.pages.audience import Audience, chosen_rule
from studyplatform.agents.queries import (
    cards_awaiting_results,
    ranked,
    results_of,
    sets_among,
)
from studyplatform.scoring.scores import ScoreRule, total_score

PAGE_SIZE = 50


class PeoplesRow(NamedTuple):
    """People's row. It takes its place among the cards, but no rank."""

    first_run_mean: float | None  # none if too few people played
    is_peoples_row: bool = True


def leaderboard_page(request: HttpRequest, audience: Audience) -> HttpResponse:
    cards, rule = audience.cards().filter(competition=True), chosen_rule(request)
    results = results_of(cards, rule)
    unexposed = "unexposed" in request.GET
    context: dict[str, Any] = choice_of_set(request, results) | {
        "awaiting": cards_awaiting_results().filter(pk__in=cards).count(),
        "unexposed": unexposed,
    }
    if game_set := context["game_set"]:
        results = results.filter(game_set=game_set)
        if unexposed:
            results = results.filter(earlier_runs=0, downloads=0, card__key__anonymous=False)
        page = Paginator(ranked(results), PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {"page": page, "rows": _with_people([*page], game_set, rule)}
    return audience.render(request, "leaderboard", context)


def _with_people(
    results: list[SetResult], game_set: GameSet, rule: ScoreRule
) -> list[SetResult | PeoplesRow]:
    if not game_set.scored_games:
        return [*results]
    if game_set.release_name:
        theirs = game_set.peoples_scores.get(rule)
    else:  # with no runs behind them, the baselines stand in: matching each earns 100 by any rule
        theirs = total_score([100] * game_set.scored_games + [None] * len(game_set.unscored_games))
    ahead = sum(theirs is None or (each.first_run_mean or 0) > theirs for each in results)
    return [*results[:ahead], PeoplesRow(theirs), *results[ahead:]]


def choice_of_set(request: HttpRequest, results: QuerySet[SetResult]) -> dict[str, Any]:
    """The game sets that these results are on, and the one that `?set=` asks for or the first."""
    sets, asked_for = sets_among(results), request.GET.get("set")
    chosen = next((each for each in sets if not asked_for or str(each.pk) == asked_for), None)
    game_set = chosen or next(iter(sets), None)
    return {
        "sets": list(sets.items()),
        "game_set": game_set,
        "is_set_missing": bool(asked_for and not chosen),
        "games": list(game_set.versions.values_list("identifier", flat=True)) if game_set else [],
    }
