"""A run's stored frames, a piece at a time."""

import json

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan

from studyplatform.engine.frames import pack_frames
from studyplatform.play.models import LoggedAction, Run

PIECE_SIZE = 200  # actions

HAS_LOG = Exists(LoggedAction.objects.filter(run=OuterRef("pk")))

_NO_FRAMES = pack_frames([])
# A recording may lack some frames, or all. The database can tell without reading them.
HAS_FRAMES = GreaterThan(Length("frames"), len(_NO_FRAMES))


def actions_with_frames(run: Run) -> QuerySet[LoggedAction]:
    return run.actions.filter(HAS_FRAMES).order_by("number")


def piece_of(run: Run, index: int, *, with_reasoning: bool = False) -> bytes:
    """Each action's number and length, in four bytes each, then a message like the player's.

    So the frames go out as they were stored, and the player's decoder reads them.
    """
    first = index * PIECE_SIZE
    logged = run.actions.filter(number__gte=first, number__lt=first + PIECE_SIZE)
    parts = []
    told = ("device", "patterns", "reasoning") if with_reasoning else ("device", "patterns")
    for number, frames, *values in logged.order_by("number").values_list("number", "frames", *told):
        header = json.dumps(dict(zip(told, values, strict=True))).encode()
        message = len(header).to_bytes(2) + header + (bytes(frames) or _NO_FRAMES)
        parts.append(number.to_bytes(4) + len(message).to_bytes(4) + message)
    return b"".join(parts)
