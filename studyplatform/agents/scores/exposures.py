"""What a key could have known of a game before a run of it was over."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Subquery
from django.db.models.functions import Coalesce, Now

from studyplatform.agents.models import ApiKey, CardRun
from studyplatform.agents.played import PlayedRun
from studyplatform.play.models import Run


class Exposures(NamedTuple):
    earlier_runs: int
    downloads: int


def exposures_before(key: ApiKey, runs: Sequence[PlayedRun]) -> Exposures:
    """Of any version and on any card. A run played alongside could have helped, so it counts."""
    game, until = OuterRef("game_version__game"), OuterRef("until")
    others = CardRun.objects.filter(
        game__card__key=key, game__version__game=game, run__created_at__lt=until
    ).exclude(pk=OuterRef("pk"))
    counted = others.values("game__card__key").annotate(runs=Count("pk")).values("runs")
    rows = (
        Run.objects.filter(pk__in=[played.run.pk for played in runs])
        .annotate(until=Coalesce("ended_at", Now()))
        .values_list(Subquery(counted), Exists(key.downloads.filter(game=game, at__lt=until)))
    )
    return Exposures(sum(row[0] or 0 for row in rows), sum(row[1] for row in rows))
