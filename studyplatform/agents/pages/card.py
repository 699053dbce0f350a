"""A scorecard's page, and the list of them."""

import json
from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from studyplatform.agents.models import CardResult, Scorecard, SetResult
from studyplatform.agents.pages.audience import Audience, chosen_rule
from studyplatform.agents.pages.placements import place_of
from studyplatform.agents.queries import Exposures, exposures_before, results_of
from studyplatform.agents.scored import StoredCard, StoredGame, by_visibility, scored_card
from studyplatform.catalog.models import Game

PAGE_SIZE = 50


@dataclass(frozen=True)
class CardSection:
    """A card's games of one visibility."""

    visibility: Game.Visibility
    scored: StoredCard
    exposures: Exposures
    rows: list[tuple[StoredGame, StoredGame]]  # best and first runs, of those that may be seen
    results: list[SetResult]  # on the game sets that it is compared on

    @property
    def hidden(self) -> int:
        return len(self.scored.games) - len(self.rows)


def card_page(request: HttpRequest, audience: Audience, token: str) -> HttpResponse:
    card, rule = audience.card(token), chosen_rule(request)
    scored = scored_card(card, rule)
    results = results_of(Scorecard.objects.filter(pk=card.pk), rule).select_related("game_set")
    results, parts = results.order_by("game_set"), []
    for visibility, best in by_visibility(scored).items():
        first = best.first_runs()
        rows = zip(best.games, first.games, strict=True)
        parts.append(
            CardSection(
                visibility,
                best,
                exposures_before(card.key, first),
                [row for row in rows if audience.may_see(row[0].id)],
                [result for result in results if result.game_set.visibility == visibility],
            )
        )
    source = audience.masked(card.source_url)
    context = {
        "card": card,
        "scored": scored,
        "result": CardResult.objects.filter(card=card).first(),
        "parts": parts,
        "place": place_of(card, scored, audience),
        "source": source,
        "is_source_a_link": source == card.source_url
        and source.startswith(("https://", "http://")),
        "opaque": _readable(card.opaque) if audience.sees_everything else "",
    }
    return audience.render(request, "card", context)


def cards_page(
    request: HttpRequest, audience: Audience, cards: QuerySet[Scorecard] | None = None
) -> HttpResponse:
    """The newest first: all that the audience may see, or those of them that a search found."""
    cards = audience.cards() if cards is None else cards
    listed = cards.select_related("key", "result").defer("opaque").order_by("-pk")
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    return audience.render(request, "cards", {"page": page})


def _readable(kept: str) -> str:
    text = kept and json.dumps(json.loads(kept), indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # JSON can hold half a surrogate pair
