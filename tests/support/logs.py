"""Runs as an import leaves them: no player, and no installed game."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from studyplatform.engine.frames import pack_frames
from studyplatform.play.models import LoggedAction, Run
from tests.support import factories
from tests.support.games import RIGHT


def numbered_frame(number):
    """Its top left cell is the action's number, modulo 16."""
    frame = np.full((64, 64), 5, np.uint8)
    frame[0, 0] = number % 16
    return frame


def recorded(study, length, *, per_level=100, has_frames=lambda number: True, **fields):
    """`length` actions, two seconds apart, with no thinking times."""
    began = timezone.now() - timedelta(days=1)
    defaults = {
        "purpose": "study",
        "source_id": factories.unique("guid"),
        "game_identifier": "gone-1",
        "verdict": "imported",
        "verdict_reasons": [],
        "action_count": length,
        "levels_completed": length // per_level,
        "started_at": began,
        "ended_at": timezone.now(),
        "end_reason": "imported",
        "replay": "no_log",
    }
    run = Run.objects.create(study=study, **defaults | fields)
    LoggedAction.objects.bulk_create(
        LoggedAction(
            run=run,
            number=number,
            action_id=RIGHT if number else 0,
            level=max(0, number - 1) // per_level + 1,
            levels_completed=number // per_level,
            received_at=began + timedelta(seconds=2 * number),
            state="NOT_FINISHED",
            available_actions=[RIGHT],
            frames=pack_frames([numbered_frame(number)] if has_frames(number) else []),
        )
        for number in range(length + 1)
    )
    return run
