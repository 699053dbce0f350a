"""People sit down at a shared computer, arrive from another, and leave it clean."""

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from studyplatform.fieldwork import admission
from studyplatform.fieldwork.admission import TurnedAway
from studyplatform.fieldwork.lab.holds import follow_seat
from studyplatform.fieldwork.lab.queries import (
    as_typed,
    locked_sitting,
    open_sittings,
    sitting_in_browser,
)
from studyplatform.fieldwork.models import Reservation, Sitting
from studyplatform.play.services import runs
from studyplatform.studies.identity import Identity, identify, identify_by_roster
from studyplatform.studies.models import Protocol, Seat, Study
from studyplatform.studies.queries import find_participant
from studyplatform.studies.services import people
from studyplatform.studies.services.cohorts import tally
from studyplatform.studies.services.locks import locked_cohort


def require_newcomer(study: Study, identity: Identity) -> None:
    """An id is no password, so one that is in the study already never opens that session."""
    if find_participant(study, identity):
        raise TurnedAway("known")
    admission.require_not_erased(study, identity)


@transaction.atomic
def sit_down(
    seat: Seat, protocol: Protocol, browser_token: str, *, roster_id: str = "", blind: bool = True
) -> Sitting:
    """Record consent at a seat. Without a roster id, the new browser token makes a new person."""
    room = locked_cohort(seat.room_id)
    if own := sitting_in_browser(browser_token):  # the button was pressed twice
        return own
    if open_sittings().filter(seat=seat).exists():
        raise TurnedAway("in_use")
    if reservation := Reservation.objects.filter(seat=seat).first():
        roster_id = reservation.roster_id
        reservation.delete()
    identity = identify_by_roster(roster_id) if roster_id else identify(room, browser_token)
    require_newcomer(room.study, identity)
    participant = admission.join(
        room, protocol, identity, browser_token, blind=blind, external_id=roster_id
    )
    if participant.cohort_id != room.pk:  # they joined by another way in this very moment
        raise TurnedAway("known")
    browser = people.register_browser(browser_token)
    return Sitting.objects.create(participant=participant, seat=seat, browser=browser)


@transaction.atomic
def decline(seat: Seat) -> None:
    tally(seat.room, "declined")
    Reservation.objects.filter(seat=seat).delete()


@transaction.atomic
def arrive(seat: Seat, move_code: str, browser_token: str) -> Sitting | None:
    """Take up a sitting that was moved here. The seat's link alone is not enough for that."""
    locked_cohort(seat.room_id)
    if own := sitting_in_browser(browser_token):  # the button was pressed twice
        return own
    awaited = open_sittings().filter(seat=seat).exclude(move_code="").first()
    sitting = locked_sitting(awaited.pk) if awaited else None
    if sitting is None or not constant_time_compare(sitting.move_code, as_typed(move_code)):
        return None
    admission.admit_browser(sitting.participant, browser_token)
    sitting.browser, sitting.move_code = people.register_browser(browser_token), ""
    sitting.save(update_fields=["browser", "move_code"])
    people.note_seen(sitting.participant)
    follow_seat(sitting.pk)
    return sitting


@transaction.atomic
def hand_over(sitting: Sitting) -> bool:
    """Free the seat of someone who has finished. False if they have not."""
    locked_cohort(sitting.seat.room_id)
    if current := locked_sitting(sitting.pk):
        if not current.participant.finished_at:
            return False
        vacate(current)
    return True


def vacate(sitting: Sitting) -> None:
    """End a locked sitting. Its computer loses the person's pages and socket with this commit."""
    sitting.participant.browsers.clear()
    runs.dismiss_tabs(sitting.participant)
    sitting.ended_at, sitting.move_code = timezone.now(), ""
    sitting.save(update_fields=["ended_at", "move_code"])
