"""Starts games and tasks, and ends the journey."""

from django.db import transaction

from studyplatform.participation.assignment import choose_game
from studyplatform.participation.departure import end_early, locked
from studyplatform.participation.places import Place, Step, locate
from studyplatform.play.models import Purpose
from studyplatform.play.services import provenance, runs
from studyplatform.studies.models import Browser, Participant
from studyplatform.studies.services import people, responses


def settle(participant: Participant) -> Place:
    """Locate a participant, and record what they have passed because nothing of it is left."""
    place = locate(participant)
    if place.step == Step.INSTRUCTIONS and not participant.screened_at:
        responses.confirm_screening(participant)
    if place.step == Step.FINISHED and not participant.finished_at:
        people.finish(participant, Participant.Outcome.COMPLETED)
    return place


def record_not_blind(participant: Participant) -> None:
    """They have seen a debrief or the arcade. Runs that ended before that stay blind."""
    if participant.finished_at or not participant.blind:
        return
    with transaction.atomic():
        people.record_not_blind(participant)
        for run_id in participant.runs.filter(ended_at=None).values_list("pk", flat=True):
            provenance.record_not_blind(run_id)


@transaction.atomic
def begin_game(participant: Participant, browser: Browser, game_number: int) -> None:
    """Start that game if it is the next. A second press of the button, in any tab, starts none."""
    participant = locked(participant)
    place = locate(participant)
    if (place.step, place.game_number) != (Step.READY, game_number):
        return
    protocol = participant.protocol
    rules = protocol.spec.tasks.rules
    if place.is_practice and (practice := protocol.practice(of_tasks=place.is_task)):
        runs.start_run(participant, browser, practice, purpose=Purpose.PRACTICE, rules=rules)
    else:
        chosen = choose_game(participant, of_tasks=place.is_task)
        runs.start_run(participant, browser, chosen.game_version, seed=chosen.seed, rules=rules)


@transaction.atomic
def stop(participant: Participant, *, played_before: bool = False) -> None:
    """Leave the study. Levels completed so far still count, and after the last game it is complete.

    `played_before` is about the game that they have not yet been asked about, if there is one.
    """
    participant = locked(participant)
    place = settle(participant)
    if played_before and place.unasked_run:
        provenance.record_played_before(place.unasked_run, True)
    end_early(participant, Participant.Outcome.STOPPED)
