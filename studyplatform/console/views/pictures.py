from django.http import HttpResponse

from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.picture import PALETTE, frame_png
from studyplatform.engine.tasks import task


def board_picture(frames: bytes, *, of_task: bool = False) -> HttpResponse:
    palette = task.PALETTE if of_task else PALETTE
    return HttpResponse(frame_png(unpack_frames(frames)[-1], palette), content_type="image/png")
