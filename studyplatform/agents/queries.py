"""Keys and their cards, as staff list them."""

from datetime import datetime

from django.db.models import Count, Max, QuerySet

from studyplatform.agents.models import ApiKey, Scorecard
from studyplatform.play.models import LoggedAction
from studyplatform.results.models import Release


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
