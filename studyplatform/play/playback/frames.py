"""A run's stored frames, a piece at a time."""

import json
from collections.abc import Callable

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


def piece_of(run: Run, index: int, *, reasoning_as: Callable[[str], str] | None = None) -> bytes:
    """Each action's number and length, in four bytes each, then a message like the player's.

    So the frames go out as they were stored, and the player's decoder reads them. Reasoning goes
    only through `reasoning_as`.
    """
    first = index * PIECE_SIZE
    logged = run.actions.filter(number__gte=first, number__lt=first + PIECE_SIZE)
    parts = []
    told = ("device", "patterns", "reasoning") if reasoning_as else ("device", "patterns")
    for number, frames, *values in logged.order_by("number").values_list("number", "frames", *told):
        fields = dict(zip(told, values, strict=True))
        if reasoning_as and fields["reasoning"]:
            fields["reasoning"] = reasoning_as(fields["reasoning"])
        header = json.dumps(fields).encode()
        message = len(header).to_bytes(2) + header + (bytes(frames) or _NO_FRAMES)
        parts.append(number.to_bytes(4) + len(message).to_bytes(4) + message)
    return b"".join(parts)
