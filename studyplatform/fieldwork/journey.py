"""A participant's way through a study. Where they stand is read from the database every time."""

from dataclasses import dataclass
from enum import StrEnum

from django.db import transaction

from studyplatform.fieldwork.assignment import choose_game
from studyplatform.fieldwork.departure import end_early, locked
from studyplatform.play.models import Purpose, Run
from studyplatform.play.services import provenance, runs
from studyplatform.studies.models import Browser, Participant
from studyplatform.studies.services import people


class Step(StrEnum):
    INSTRUCTIONS = "instructions"
    READY = "ready"
    PLAY = "play"
    QUESTION = "question"
    FINISHED = "finished"


@dataclass(frozen=True)
class Place:
    step: Step
    run: Run | None = None  # the one being played or asked about, else the one before
    is_practice: bool = False
    game_number: int = 0  # counted from 1; practice is 0

    @property
    def unasked_run(self) -> Run | None:
        """The measured run about which the question after a game is still to come."""
        return self.run if self.step in (Step.PLAY, Step.QUESTION) and self.game_number else None


def locate(participant: Participant) -> Place:
    if participant.finished_at:
        return Place(Step.FINISHED)
    if not participant.instructed_at:
        return Place(Step.INSTRUCTIONS)
    history = list(participant.runs.order_by("pk"))
    last = history[-1] if history else None
    games_begun = sum(run.purpose == Purpose.STUDY for run in history)
    if last is None and participant.protocol.practice_game_id:
        return Place(Step.READY, is_practice=True)
    if last and not last.ended_at:
        return Place(Step.PLAY, last, last.purpose == Purpose.PRACTICE, games_begun)
    if last and last.purpose == Purpose.STUDY and last.started_at and last.played_before is None:
        return Place(Step.QUESTION, last, game_number=games_begun)
    if games_begun < participant.protocol.games_per_person:
        return Place(Step.READY, last, game_number=games_begun + 1)
    return Place(Step.FINISHED)


def has_played_everything(participant: Participant, place: Place) -> bool:
    is_last = place.game_number == participant.protocol.games_per_person
    return place.step == Step.FINISHED or (place.step == Step.QUESTION and is_last)


def settle(participant: Participant) -> Place:
    """Locate a participant, and record their completion if nothing is left to do."""
    place = locate(participant)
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
    if place.is_practice and (practice := participant.protocol.practice_game):
        runs.start_run(participant, browser, practice, purpose=Purpose.PRACTICE)
    else:
        chosen = choose_game(participant)
        runs.start_run(participant, browser, chosen.game_version, seed=chosen.seed)


@transaction.atomic
def stop(participant: Participant, *, played_before: bool = False) -> None:
    """Leave the study. Levels completed so far still count, and after the last game it is complete.

    `played_before` is about the game that they have not yet been asked about, if there is one.
    """
    participant = locked(participant)
    place = settle(participant)
    if played_before and place.unasked_run:
        provenance.record_played_before(place.unasked_run, True)
    if has_played_everything(participant, place):
        people.finish(participant, Participant.Outcome.COMPLETED)
        return
    end_early(participant, Participant.Outcome.STOPPED)
