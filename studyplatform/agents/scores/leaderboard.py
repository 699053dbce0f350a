"""Reads stored results: which game sets there are, and how cards rank on one."""

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Window
from django.db.models.functions import Rank

from studyplatform.agents.models import GameSet, Scorecard, SetResult
from studyplatform.catalog.models import Game
from studyplatform.scoring.scores import ScoreRule

_MERIT = (F("first_run_mean").desc(nulls_last=True), F("levels_completed").desc())


def outdated_sets() -> QuerySet[GameSet]:
    """One of their games has changed its visibility since."""
    members = GameSet.versions.through.objects.filter(gameset=OuterRef("pk"))
    moved = members.filter(~Q(gameversion__game__visibility=OuterRef("visibility")))
    return GameSet.objects.filter(Exists(moved))


def cards_awaiting_results() -> QuerySet[Scorecard]:
    outdated = SetResult.objects.filter(game_set__in=outdated_sets()).values("card")
    return Scorecard.objects.filter(Q(result=None) | Q(pk__in=outdated), closed_at__isnull=False)


def results_of(cards: QuerySet[Scorecard], rule: ScoreRule) -> QuerySet[SetResult]:
    """A card has none on a set of which it played nothing."""
    results = SetResult.objects.filter(card__in=cards, rule=rule, games_played__gt=0)
    return results.exclude(game_set__in=outdated_sets())


def sets_among(results: QuerySet[SetResult]) -> dict[GameSet, int]:
    """With their numbers of cards. Those with scores come first, then public, then fullest."""
    cards = dict(results.values_list("game_set").annotate(Count("pk")).order_by())
    sets = GameSet.objects.filter(pk__in=results.values("game_set"))
    ordered = sorted(
        sets.select_related("release").defer("release__document"),
        key=lambda each: (
            not each.scored_games,
            Game.Visibility.values.index(each.visibility),
            -cards.get(each.pk, 0) * (each.scored_games or 1),
            -each.pk,
        ),
    )
    return {each: cards[each.pk] for each in ordered if each.pk in cards}


def ranked(results: QuerySet[SetResult]) -> QuerySet[SetResult]:
    """By first runs, then by levels completed. Equals share a rank, the earlier first."""
    places = results.annotate(rank=Window(Rank(), order_by=_MERIT))
    return places.order_by(*_MERIT, "card_id").prefetch_related("card__key")
