"""Scorecards and leaderboards: all for designers, and those of its releases for a study's team."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from studyplatform.accounts.audit_log import audit
from studyplatform.agents.models import Scorecard
from studyplatform.agents.pages.audience import Audience, chosen_rule, staff_audience
from studyplatform.agents.pages.card import cards_page
from studyplatform.agents.pages.leaderboard import choice_of_set
from studyplatform.agents.pages.replay import replay_data, watched_run
from studyplatform.agents.queries import cards_awaiting_results, results_of
from studyplatform.agents.services.cards import set_published
from studyplatform.console.access import StaffRequest, View, for_designers, for_score_readers
from studyplatform.console.downloads import file_response
from studyplatform.console.forms import refusals_as_messages
from studyplatform.console.listing import holding, typed
from studyplatform.console.scores.ablation import (
    MEASURES,
    POPULATIONS,
    Heading,
    Pivot,
    Spread,
    labels_among,
    mean_population,
    repeats_in,
)
from studyplatform.results.formats import counted
from studyplatform.scoring.population_report import StatedScore


def for_readers(page: Callable[..., HttpResponse]) -> View:
    @for_score_readers
    @require_safe
    @functools.wraps(page)
    def view(request: StaffRequest, **route: Any) -> HttpResponse:
        return page(request, staff_audience(request.user), **route)

    return view


@for_readers
def card_replay_data(
    request: StaffRequest, audience: Audience, index: int | None = None, **route: str
) -> HttpResponse:
    return replay_data(audience, watched_run(audience, **route), index)


def found_cards_page(request: StaffRequest, audience: Audience) -> HttpResponse:
    search = typed(request.GET, "q")
    # A search of what agents wrote would spell out the names that are masked there.
    written = ("key__name", "labels") if audience.sees_everything else ()
    found = holding(audience.cards(), search, "token", "release_name", *written)
    return cards_page(request, audience, found)


@for_designers
@require_POST
def publish_cards(request: StaffRequest) -> HttpResponse:
    tokens = [token.replace("\0", "") for token in request.POST.getlist("cards")]
    cards = list(
        Scorecard.objects.filter(token__in=tokens).order_by("pk").prefetch_related("release")
    )
    publish = request.POST.get("action") == "publish"
    with refusals_as_messages(request):
        if not cards:
            raise ValidationError("Tick at least one scorecard.")
        changed = counted(set_published(cards, publish, actor=request.user), "scorecard")
        told = f"Published {changed}." if publish else f"Took {changed} off the public site."
        messages.success(request, told)
    if len(cards) == 1:
        return redirect("console:scorecard", cards[0].token)
    return redirect("console:scorecards")


MOST_CELLS = 2000
_DECIMALS = dict.fromkeys([*POPULATIONS, "efficiency"], 2) | dict.fromkeys(
    ["cost_tokens", "card_cost_tokens"], 0
)


@dataclass(frozen=True)
class Cell:
    cards: int
    spread: Spread | None
    places: list[str]  # of the least, the mean and the most, along a bar that all cells share
    population: StatedScore | None


@for_readers
def ablation(request: StaffRequest, audience: Audience) -> HttpResponse:
    context = _chosen(request, audience)
    # Whole cards compare only if they cover the same games.
    usual = "first_run_mean" if context["are_cards_unlike"] else "score"
    measure = _one_of(request, "measure", [usual, *MEASURES])
    context |= {
        "awaiting": cards_awaiting_results().filter(pk__in=audience.cards()).count(),
        "measures": MEASURES.items(),
        "measure": measure,
        "measure_name": MEASURES[measure],
        "is_a_score": measure in POPULATIONS,
        "decimals": _DECIMALS.get(measure, 1),
    }
    if (pivot := context["pivot"]) and len(pivot.rows) * len(pivot.columns) <= MOST_CELLS:
        context["table"] = _table(pivot, measure)
    return audience.render(request, "ablation", context)


@for_readers
def download_ablation(request: StaffRequest, audience: Audience) -> HttpResponse:
    chosen, rule = _chosen(request, audience), chosen_rule(request)
    pivot, game_set = chosen["pivot"], chosen["game_set"]
    if not pivot or chosen["is_set_missing"]:
        raise Http404
    labels = [pivot.row_label, pivot.column_label]
    audit(request.user, "download_ablation", f"set:{game_set.pk}", rule=rule, labels=labels)
    name = f"ablation-set-{game_set.pk}-{rule}.csv"
    return file_response(pivot.csv(game_set, rule), name, "text/csv; charset=utf-8")


def _chosen(request: StaffRequest, audience: Audience) -> dict[str, Any]:
    competitions = "competitions" in request.GET
    cards = audience.cards().filter(competition=True) if competitions else audience.cards()
    results = results_of(cards, chosen_rule(request))
    choice = choice_of_set(request, results)
    repeats = repeats_in(results.filter(game_set=choice["game_set"]), audience.masked)
    pivot = None
    if labels := labels_among(repeats):
        rows = _one_of(request, "rows", labels)
        columns = _one_of(request, "columns", [*(each for each in labels if each != rows), ""])
        pivot = Pivot.of(repeats, rows, columns)
    return choice | {
        "competitions": competitions,
        "labels": labels,
        "pivot": pivot,
        "are_cards_unlike": len({repeat["card_games"] for repeat in repeats}) > 1,
        "wider_costs": sum(repeat["cost_is_wider"] for repeat in repeats),
    }


def _one_of(request: StaffRequest, name: str, choices: list[str]) -> str:
    """The first, unless another is asked for. One set's labels need not be another's."""
    asked_for = request.GET.get(name)
    return asked_for if asked_for is not None and asked_for in choices else choices[0]


def _table(pivot: Pivot, measure: str) -> list[tuple[Heading, list[Cell]]]:
    spreads = {place: Spread.of(repeats, measure) for place, repeats in pivot.cells.items()}
    highest = max((spread.most for spread in spreads.values() if spread), default=0) or 1

    def cell(row: Heading, column: Heading) -> Cell:
        spread = spreads.get((row, column))
        marks = (spread.least, spread.mean, spread.most) if spread else ()
        places = [f"{100 * mark / highest:.1f}%" for mark in marks]
        repeats = pivot.cells.get((row, column), [])
        return Cell(len(repeats), spread, places, mean_population(repeats, measure))

    columns = pivot.columns
    return [(row, [cell(row, column) for column in columns]) for row in pivot.rows]
