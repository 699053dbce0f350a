"""Keeps a game's clock in step with its player's seat."""

from django.db import transaction

from studyplatform.lab.queries import is_paused, locked_sitting
from studyplatform.play.services import pauses


@transaction.atomic
def follow_seat(sitting_id: int) -> None:
    """Pause or resume the sitter's open run, to match the sitting. Safe to call at any time."""
    if sitting := locked_sitting(sitting_id):
        follow = pauses.pause_run if is_paused(sitting) else pauses.resume_run
        for run_id in sitting.participant.runs.filter(ended_at=None).values_list("pk", flat=True):
            follow(run_id)
