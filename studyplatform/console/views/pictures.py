from django.http import HttpResponse

from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.picture import frame_png


def board_picture(frames: bytes) -> HttpResponse:
    return HttpResponse(frame_png(unpack_frames(frames)[-1]), content_type="image/png")
