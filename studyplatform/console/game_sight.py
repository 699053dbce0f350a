"""Whose pages may show a game's opening board."""

from django.db.models import Q, QuerySet

from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import GameVersion
from studyplatform.catalog.queries import game_versions
from studyplatform.play.models import Run
from studyplatform.studies.models import Protocol, ProtocolGame, Role


def games_shown_to(staff: Staff) -> QuerySet[GameVersion]:
    """Designers see all, and admins and researchers the games of their own studies."""
    if staff.is_designer:
        return game_versions()
    studies = staff.memberships.filter(role__in=[Role.ADMIN, Role.RESEARCHER]).values("study")
    return game_versions().filter(
        Q(pk__in=ProtocolGame.objects.filter(protocol__study__in=studies).values("game_version"))
        | Q(pk__in=Protocol.objects.filter(study__in=studies).values("practice_game"))
        | Q(pk__in=Run.objects.filter(study__in=studies).values("game_version"))  # imported
    )
