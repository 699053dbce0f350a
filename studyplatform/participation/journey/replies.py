"""Takes a participant's replies to checks and questionnaires, and draws the consequences."""

from django.db import transaction

from studyplatform.participation.departure import end_early, locked
from studyplatform.participation.places import Step, locate
from studyplatform.play.services import provenance
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people, responses
from studyplatform.studies.sheets import COMPREHENSION_TRIES, Replies, Sheet


@transaction.atomic
def hand_in(
    participant: Participant, sheet: Sheet, replies: Replies, *, played_before: bool = False
) -> None:
    """Store a sheet if it is the one that is due. Sent twice, from any tab, it counts once.

    `played_before` goes with the sheet that follows a game.
    """
    participant = locked(participant)
    place = locate(participant)
    if place.sheet != sheet:
        return
    responses.store_answers(participant, sheet, replies)
    passed = sheet.is_passed_by(replies)
    match place.step:
        case Step.ELIGIBILITY if not passed:
            end_early(participant, Participant.Outcome.SCREENED_OUT)
        case Step.INSTRUCTIONS if passed:
            people.confirm_instructions(participant)
        case Step.INSTRUCTIONS if sheet.turn >= COMPREHENSION_TRIES:
            end_early(participant, Participant.Outcome.FAILED_CHECK)
        case Step.QUESTION if place.run:
            provenance.record_played_before(place.run, played_before)


@transaction.atomic
def settle_device(participant: Participant, *, suitable: bool) -> None:
    """Once a device has passed, a stale tab on another cannot fail the participant."""
    participant = locked(participant)
    if locate(participant).step != Step.DEVICE:
        return
    if suitable:
        responses.confirm_screening(participant)
    else:
        end_early(participant, Participant.Outcome.INCOMPATIBLE_DEVICE)
