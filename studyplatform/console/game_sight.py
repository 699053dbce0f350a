"""Whose pages may show a game's opening board."""

from django.db.models import Q, QuerySet

from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.catalog.queries import game_versions
from studyplatform.play.models import Run
from studyplatform.studies.models import Protocol, ProtocolGame, Role, Study


def games_shown_to(staff: Staff) -> QuerySet[GameVersion]:
    """Designers see all, and admins and researchers the games of their own studies.

    An admin chooses a study's games, so they also see every game that is not held out.
    """
    if staff.is_designer:
        return game_versions()
    memberships = staff.memberships.filter(role__in=[Role.ADMIN, Role.RESEARCHER])
    studies = Study.objects.filter(memberships__in=memberships)
    shown = (
        Q(pk__in=ProtocolGame.objects.filter(protocol__study__in=studies).values("game_version"))
        | Q(pk__in=Protocol.objects.filter(study__in=studies).values("practice_game"))
        | Q(pk__in=Run.objects.filter(study__in=studies).values("game_version"))
        | Q(identifier__in=[name for study in studies for name in _drafted(study)])
    )
    if memberships.filter(role=Role.ADMIN).exists():
        shown |= ~Q(game__visibility=Game.Visibility.HELD_OUT)
    return game_versions().filter(shown)


def _drafted(study: Study) -> list[str]:
    games = (study.draft or {}).get("games", {})
    return [name for name in (*games.get("pool", ()), games.get("practice")) if name]
