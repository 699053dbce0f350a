"""Keys and their cards, as staff list them."""

from django.db.models import Count, Max, QuerySet

from studyplatform.agents.models import ApiKey, Scorecard
from studyplatform.analysis.models import Release


def keys_with_use() -> QuerySet[ApiKey]:
    keys = ApiKey.objects.select_related("release__study", "made_by").defer("release__document")
    return keys.prefetch_related("grants").annotate(
        card_count=Count("cards"), last_card_at=Max("cards__opened_at")
    )


def cards_of(key: ApiKey) -> QuerySet[Scorecard]:
    return key.cards.defer("opaque").annotate(run_count=Count("games__runs"))


def keys_pinned_to(release: Release) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(release=release, revoked_at=None)
