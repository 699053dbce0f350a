from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from studyplatform.catalog.queries import game_versions
from studyplatform.console.access import StaffRequest, for_staff
from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.picture import frame_png


def board_picture(frames: bytes) -> HttpResponse:
    return HttpResponse(frame_png(unpack_frames(frames)[-1]), content_type="image/png")


@for_staff
def game_list(request: StaffRequest) -> HttpResponse:
    return render(request, "console/games.html", {"versions": game_versions()})


@for_staff
def opening(request: StaffRequest, identifier: str) -> HttpResponse:
    version = get_object_or_404(game_versions(), identifier=identifier)
    return board_picture(bytes(version.opening_frames))
