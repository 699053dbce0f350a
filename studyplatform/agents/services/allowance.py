"""A key's rate, as a token bucket in the database, so that processes share it.

It holds a minute's worth. Once that is spent, requests wait their turn rather than fail, since the
toolkit never tries again, and the official harnesses then give the game up.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from studyplatform.agents.models import ApiKey

_MINUTE = timedelta(minutes=1)
LONGEST_WAIT = timedelta(seconds=5)  # the toolkit gives up after ten


@dataclass
class Allowance:
    requests: int  # none if their turn is too far off
    turn_at: datetime


@transaction.atomic
def draw_allowance(key_id: int) -> Allowance:
    """A second's worth at a time, which spares most requests a write."""
    key = ApiKey.objects.select_for_update(no_key=True).get(pk=key_id)
    now = timezone.now()
    if not key.rate:  # staff have just lifted the limit
        return Allowance(1, now)
    requests = max(1, key.rate // 60)
    key.refilled_at = max(key.refilled_at or now, now) + _MINUTE * requests / key.rate
    turn_at = key.refilled_at - _MINUTE
    if turn_at > now + LONGEST_WAIT:
        return Allowance(0, turn_at)
    key.save(update_fields=["refilled_at"])
    return Allowance(requests, turn_at)
