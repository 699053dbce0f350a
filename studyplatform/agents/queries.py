"""Reads keys, their cards, and the stored results by which cards rank on a game set."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.functions import Coalesce, Now, Rank

from studyplatform.agents.models import ApiKey, CardRun, GameSet, Scorecard, SetResult
from studyplatform.agents.scored import StoredCard
from studyplatform.catalog.models import Game
from studyplatform.play.models import LoggedAction, Run
from studyplatform.results.models import Release
from studyplatform.scoring.scores import ScoreRule

_MERIT = (F("first_run_mean").desc(nulls_last=True), F("levels_completed").desc())


def keys_with_use() -> QuerySet[ApiKey]:
    keys = ApiKey.objects.select_related("release__study", "made_by").defer("release__document")
    return keys.prefetch_related("grants", "only").annotate(
        card_count=Count("cards"), last_card_at=Max("cards__opened_at")
    )


def cards_of(key: ApiKey) -> QuerySet[Scorecard]:
    return key.cards.defer("opaque").annotate(run_count=Count("games__runs"))


def last_update_of(card: Scorecard) -> datetime:
    if card.closed_at:
        return card.closed_at
    log = LoggedAction.objects.filter(run__on_card__game__card=card)
    return log.aggregate(at=Max("received_at"))["at"] or card.opened_at


def keys_pinned_to(release: Release) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(release=release, revoked_at=None)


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
    return places.order_by(*_MERIT, "card_id").defer("first_run_draws")


class Exposures(NamedTuple):
    earlier_runs: int
    downloads: int


def exposures_before(key: ApiKey, first_runs: StoredCard) -> Exposures:
    """Of any version and on any card. A run played alongside could have helped, so it counts."""
    game, until = OuterRef("game_version__game"), OuterRef("until")
    others = CardRun.objects.filter(
        game__card__key=key, game__version__game=game, run__created_at__lt=until
    ).exclude(pk=OuterRef("pk"))
    counted = others.values("game__card__key").annotate(runs=Count("pk")).values("runs")
    rows = (
        Run.objects.filter(pk__in=[game.run.run.pk for game in first_runs.games if game.run])
        .annotate(until=Coalesce("ended_at", Now()))
        .values_list(Subquery(counted), Exists(key.downloads.filter(game=game, at__lt=until)))
    )
    return Exposures(sum(row[0] or 0 for row in rows), sum(row[1] for row in rows))
