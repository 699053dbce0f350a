"""Whose pages may show a game's opening board."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet
from django.http import HttpResponse

from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import GameVersion
from studyplatform.catalog.queries import game_versions
from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.picture import PALETTE, frame_png
from studyplatform.play.models import Run
from studyplatform.studies.models import Protocol, ProtocolGame, Role


def board_picture(frames: bytes, palette: Sequence[str] = PALETTE) -> HttpResponse:
    return HttpResponse(frame_png(unpack_frames(frames)[-1], palette), content_type="image/png")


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
