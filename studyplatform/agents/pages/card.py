"""A scorecard's page."""

import json
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from studyplatform.agents.models import CardResult, Scorecard
from studyplatform.agents.pages.audience import Audience, chosen_rule
from studyplatform.agents.played import games_on
from studyplatform.agents.scores.exposures import Exposures, exposures_before
from studyplatform.agents.scores.leaderboard import results_of
from studyplatform.agents.scores.panel import panel_of
from studyplatform.agents.scores.sheet import ScoredGame, Sheet, by_visibility
from studyplatform.catalog.models import Game
from studyplatform.scoring.scores import ScoreRule


@dataclass(frozen=True)
class Part:
    """A card's games of one visibility."""

    visibility: Game.Visibility
    first: Sheet
    exposures: Exposures
    rows: list[tuple[ScoredGame, ScoredGame]]  # best and first runs; none if they may not be named
    may_open: bool
    game_set: int | None  # once it has results there


def card_page(request: HttpRequest, audience: Audience, token: str) -> HttpResponse:
    card, rule = audience.card(token), chosen_rule(request)
    games, panel = games_on(card), panel_of(card.release)
    sets, parts = _sets_of(card, rule), []
    for visibility, theirs in by_visibility(games).items():
        first = Sheet.of_first_runs(theirs, rule, panel)
        rows = zip(Sheet.of_best_runs(theirs, rule, panel).games, first.games, strict=True)
        parts.append(
            Part(
                visibility,
                first,
                exposures_before(card.key, first.runs),
                list(rows) if audience.may_name(visibility) else [],
                audience.may_open(visibility),
                sets.get(visibility),
            )
        )
    context = {
        "card": card,
        "best": Sheet.of_best_runs(games, rule, panel),
        "actions": sum(run.actions for game in games for run in game.runs),
        "result": CardResult.objects.filter(card=card).first(),
        "parts": parts,
        "is_source_a_link": card.source_url.startswith(("https://", "http://")),
        "opaque": _readable(card.opaque) if audience.staff else "",
    }
    return audience.render(request, "card", context)


def _sets_of(card: Scorecard, rule: ScoreRule) -> dict[str, int]:
    results = results_of(Scorecard.objects.filter(pk=card.pk), rule)
    return dict(results.values_list("game_set__visibility", "game_set"))


def _readable(kept: str) -> str:
    text = kept and json.dumps(json.loads(kept), indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # JSON can hold half a surrogate pair
