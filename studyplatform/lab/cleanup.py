"""Clears up after people who walk away, when no proctor does."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from studyplatform.jobs.queue import for_each
from studyplatform.lab import seating
from studyplatform.lab.models import Reservation, Sitting
from studyplatform.lab.queries import is_paused, locked_sitting, open_sittings
from studyplatform.participation.departure import end_early
from studyplatform.participation.uptime import uptime_ago
from studyplatform.play.services.runs import ABANDON_AFTER
from studyplatform.studies.models import Participant
from studyplatform.studies.services.locks import locked_cohort

LAST_PAGE_STAYS = timedelta(minutes=15)
RESERVATION_LASTS = timedelta(hours=2)
CONSENT_PAGE_STAYS = timedelta(minutes=30)


def clear_deserted_seats() -> None:
    never_came = Q(started_at=None, created_at__lt=timezone.now() - RESERVATION_LASTS)
    walked_away = Q(started_at__lt=uptime_ago(CONSENT_PAGE_STAYS), seat__room__pause=None)
    Reservation.objects.filter(never_came | walked_away).delete()
    for_each(open_sittings().select_related("seat__room"), _clear_if_deserted)


def last_active(participant: Participant, abandon_at: datetime | None) -> datetime:
    """Their last page or action. `abandon_at` is their latest run's, which each action puts off."""
    acted_at = abandon_at - ABANDON_AFTER if abandon_at else participant.last_seen_at
    return max(participant.last_seen_at, acted_at)


def _clear_if_deserted(sitting: Sitting) -> None:
    if not _is_deserted(sitting):
        return
    with transaction.atomic():
        locked_cohort(sitting.seat.room_id)
        # Asked again under their lock: they may have come back this moment.
        if (current := locked_sitting(sitting.pk)) and _is_deserted(current):
            end_early(current.participant, Participant.Outcome.TIMED_OUT)
            seating.vacate(current)


def _is_deserted(sitting: Sitting) -> bool:
    participant = sitting.participant
    if participant.finished_at:
        return max(participant.finished_at, sitting.began_at) < uptime_ago(LAST_PAGE_STAYS)
    if is_paused(sitting):
        return False
    abandon_at = participant.runs.aggregate(latest=Max("abandon_at"))["latest"]
    patience = timedelta(minutes=sitting.seat.room.idle_minutes)
    return last_active(participant, abandon_at) < uptime_ago(patience)
