"""Two scorecards side by side, with the interval of their difference."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse

from studyplatform.agents.models import GameSet, Scorecard
from studyplatform.agents.pages.audience import Audience, chosen_rule
from studyplatform.agents.queries import results_of
from studyplatform.agents.scored import StoredCard, first_runs_on, scored_card
from studyplatform.scoring.baselines import Interval
from studyplatform.scoring.population_report import StatedScore
from studyplatform.scoring.scores import ScoreRule

PAGE_SIZE = 20


@dataclass(frozen=True)
class Contrast:
    """Two cards on the same games. A lead is ours less theirs."""

    ours: StoredCard
    theirs: StoredCard

    @property
    def official_lead(self) -> float:
        return (self.ours.score or 0) - (self.theirs.score or 0)

    @cached_property
    def lead(self) -> StatedScore | None:
        ours, theirs = self.ours.population, self.theirs.population
        if not (ours and theirs):
            return None
        return StatedScore(ours.score - theirs.score, ours.interval_of_lead_over(theirs))

    @property
    def is_clear(self) -> bool:
        return bool(self.lead and not self.lead.interval.low <= 0 <= self.lead.interval.high)

    @property
    def margin(self) -> StatedScore | None:
        """The lead of whichever is ahead."""
        if not self.lead or self.lead.score >= 0:
            return self.lead
        low, high = self.lead.interval
        return StatedScore(-self.lead.score, Interval(-high, -low))


@dataclass(frozen=True)
class ComparisonSection:
    game_set: GameSet | None  # none for the whole cards
    total: Contrast
    games: list[tuple[str, Contrast]]  # those that may be seen

    @property
    def name(self) -> str:
        """As `?set=` asks for it."""
        return str(self.game_set.pk) if self.game_set else ""

    @cached_property
    def reach(self) -> float:
        """How far from 0 its pictures must go."""
        leads = (each.lead for each in [self.total, *dict(self.games).values()])
        return max((abs(end) for lead in leads if lead for end in lead.interval), default=0) or 1


def comparison_page(request: HttpRequest, audience: Audience, token: str) -> HttpResponse:
    card, rule = audience.card(token), chosen_rule(request)
    asked_for = request.GET.get("with", "").strip().replace("\0", "")
    context: dict[str, Any] = {
        "card": card,
        "asked_for": asked_for,
        "page": Paginator(_rivals(card, audience, rule), PAGE_SIZE).get_page(
            request.GET.get("page")
        ),
    }
    if asked_for and audience.cards().filter(token=asked_for).exists():
        other = audience.card(asked_for)
        context |= {"other": other, "pair": [card, other]} | _compared(card, other, audience, rule)
        # The first is shown game by game: the leaderboard's set, for those who come from there.
        context.get("sections", []).sort(key=lambda each: each.name != request.GET.get("set", ""))
    return audience.render(request, "comparison", context)


def _rivals(card: Scorecard, audience: Audience, rule: ScoreRule) -> QuerySet[Scorecard]:
    """Those that share a game set with it, the best first."""
    results = results_of(audience.cards().exclude(pk=card.pk), rule)
    shared = results.filter(game_set__in=_sets_of(card, rule)).values("card")
    cards = Scorecard.objects.filter(pk__in=shared).select_related("key", "result").defer("opaque")
    return cards.order_by(F("result__score").desc(nulls_last=True), "pk")


def _sets_of(card: Scorecard, rule: ScoreRule) -> QuerySet[GameSet]:
    results = results_of(Scorecard.objects.filter(pk=card.pk), rule)
    return GameSet.objects.filter(pk__in=results.values("game_set"))


def _compared(
    card: Scorecard, other: Scorecard, audience: Audience, rule: ScoreRule
) -> dict[str, Any]:
    if card == other:
        return {"refusal": "That is the same scorecard."}
    if not (card.closed_at and other.closed_at):
        return {"refusal": "A scorecard that is still open has no final score."}
    if card.is_aborted or other.is_aborted:
        return {"refusal": "An aborted scorecard’s score tells only how far it had got."}
    if (card.release_id, card.release_name) != (other.release_id, other.release_name):
        names = (each.release_name or "the games’ own" for each in (card, other))
        against = audience.masked(" for A, and ".join(names))
        return {"refusal": f"They have different baselines: {against} for B."}

    ours, theirs = scored_card(card, rule), scored_card(other, rule)
    unshared = _games(ours) ^ _games(theirs)
    pairs: list[tuple[GameSet | None, StoredCard, StoredCard]] = []
    if ours.counted and not unshared:
        pairs.append((None, ours, theirs))
    for game_set in (_sets_of(card, rule) & _sets_of(other, rule)).order_by("pk"):
        firsts = first_runs_on(game_set, ours), first_runs_on(game_set, theirs)
        # Often a set is the whole card, and its first runs are the best.
        if unshared or list(map(_runs, firsts)) != [_runs(ours), _runs(theirs)]:
            pairs.append((game_set, *firsts))
    return {
        "sections": [_section(audience, *each) for each in pairs],
        "unshared": sorted({identifier for identifier, *_ in unshared}),
    }


def _games(card: StoredCard) -> set[tuple[str, int, tuple[int, ...]]]:
    return {(*game.study_game, tuple(game.baselines)) for game in card.counted}


def _runs(card: StoredCard) -> dict[str, object]:
    return {game.id: game.completed for game in card.counted}


def _section(
    audience: Audience, game_set: GameSet | None, ours: StoredCard, theirs: StoredCard
) -> ComparisonSection:
    other = {game.id: game for game in theirs.counted}
    games = [
        (game.id, Contrast(game.alone, other[game.id].alone))
        for game in sorted(ours.counted, key=lambda game: game.id)
        if audience.may_see(game.id)
    ]
    return ComparisonSection(game_set, Contrast(ours, theirs), games)
