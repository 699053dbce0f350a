"""A key's requests in its current minute, counted in the database so that processes share them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from studyplatform.agents.models import ApiKey

_MINUTE = timedelta(minutes=1)


@dataclass
class Allowance:
    requests: int
    ends_at: datetime
    is_last: bool  # the minute has no more to give


@transaction.atomic
def draw_allowance(key_id: int) -> Allowance:
    """A second's worth at a time, which spares most requests a write."""
    key = ApiKey.objects.select_for_update(no_key=True).get(pk=key_id)
    now = timezone.now()
    if key.minute_began_at is None or key.minute_began_at + _MINUTE <= now:
        key.minute_began_at, key.minute_used = now, 0
    requests = min(max(1, key.rate // 60), max(0, key.rate - key.minute_used))
    key.minute_used += requests
    key.save(update_fields=["minute_began_at", "minute_used"])
    return Allowance(requests, key.minute_began_at + _MINUTE, key.minute_used >= key.rate)
