from django.db.models import QuerySet

from studyplatform.fieldwork.models import RoomPause, Sitting
from studyplatform.play.models import LoggedAction
from studyplatform.studies.identity import hash_browser_token
from studyplatform.studies.models import Participant, Seat

_SHORT_CODE_LENGTH = 8


def open_sittings() -> QuerySet[Sitting]:
    return Sitting.objects.filter(ended_at=None).select_related("seat", "participant")


def sitting_in_browser(browser_token: str) -> Sitting | None:
    return open_sittings().filter(browser__key_hash=hash_browser_token(browser_token)).first()


def locked_sitting(sitting_id: int) -> Sitting | None:
    """The sitting if it is still open, with its participant held until the transaction ends."""
    sitter = Participant.objects.select_for_update(of=["self"], no_key=True)
    if sitter.filter(sittings=sitting_id).first() is None:
        return None
    return open_sittings().filter(pk=sitting_id).first()


def is_paused(sitting: Sitting) -> bool:
    """By itself, with its room, or on the way from another seat. The last page is never covered."""
    if sitting.participant.finished_at:
        return False
    with_room = RoomPause.objects.filter(room_id=sitting.seat.room_id)
    return sitting.paused or bool(sitting.move_code) or with_room.exists()


def was_seated_again(participant: Participant) -> bool:
    """Whether a proctor has given them their present seat since their part ended."""
    ended = participant.finished_at
    return bool(ended and open_sittings().filter(participant=participant, began_at__gt=ended))


def uses_patterns(participant: Participant) -> bool:
    acted = LoggedAction.objects.filter(run__participant=participant, number__gt=0)
    return bool(acted.order_by("pk").values_list("patterns", flat=True).last())


def short_code(seat: Seat) -> str:
    """The start of a seat's token: little enough to type, and still too much to guess."""
    half = _SHORT_CODE_LENGTH // 2
    return f"{seat.token[:half]}-{seat.token[half:_SHORT_CODE_LENGTH]}"


def as_typed(code: str) -> str:
    """A code without the capitals, spaces and dashes that people may or may not type."""
    return "".join(filter(str.isalnum, code)).lower()


def find_seat(code: str) -> Seat | None:
    if len(start := as_typed(code)) != _SHORT_CODE_LENGTH:
        return None
    return Seat.objects.select_related("room__study").filter(token__startswith=start).first()
