"""Checks keys and their rates, without a query for every action."""

import asyncio
import functools
import time
from dataclasses import dataclass, field

from django.utils import timezone

from studyplatform.agents.denials import TooFast
from studyplatform.agents.live.database import in_database
from studyplatform.agents.models import ApiKey
from studyplatform.agents.services.keys import (
    LONGEST_WAIT,
    RequestAllowance,
    draw_allowance,
    key_with,
)

# Revoking a key ends its runs in the database, so a key trusted for this long cannot act.
TRUST_SECONDS = 1
_MAX_KEYS_KEPT = 1000


@dataclass
class _Holder:
    key: ApiKey
    checked_at: float = 0
    allowance: RequestAllowance | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Gate:
    def __init__(self) -> None:
        self._holders: dict[str, _Holder] = {}

    async def admit(self, secret: str, *, afresh: bool, counted: bool) -> ApiKey:
        holder = self._holders.get(secret)
        if afresh or holder is None or time.monotonic() - holder.checked_at > TRUST_SECONDS:
            holder = await self._check(secret)
        if counted and holder.key.rate:
            await _spend(holder)
        return holder.key

    async def _check(self, secret: str) -> _Holder:
        key = await in_database(key_with, secret)
        holder = self._holders.pop(secret, None) or _Holder(key)
        if key.rate != holder.key.rate:
            holder.allowance = None
        holder.key, holder.checked_at = key, time.monotonic()
        self._holders[secret] = holder
        if len(self._holders) > _MAX_KEYS_KEPT:
            del self._holders[next(iter(self._holders))]
        return holder


async def _spend(holder: _Holder) -> None:
    async with holder.lock:
        left, now = holder.allowance, timezone.now()
        if left is None or (not left.requests and left.turn_at <= now + LONGEST_WAIT):
            left = holder.allowance = await in_database(draw_allowance, holder.key.pk)
        wait = (left.turn_at - timezone.now()).total_seconds()
        if not left.requests:
            raise TooFast(f"This key may send {holder.key.rate} requests a minute.", wait)
        left.requests -= 1
    if wait > 0:
        await asyncio.sleep(wait)


@functools.cache
def get_gate() -> Gate:
    return Gate()
