"""Group commit: whatever arrives during one commit shares the next."""

import asyncio
from collections.abc import Sequence

from django.db import DataError, IntegrityError

from studyplatform.play.live.database import DatabaseThreads
from studyplatform.play.refusals import Refusal, Refused
from studyplatform.play.services.log import Entry, Stored, append

_MAX_BATCH = 500


class Writer:
    def __init__(self) -> None:
        self._in_own_thread = DatabaseThreads(1, "writer")
        self._pending: list[tuple[Entry, asyncio.Future[Stored]]] = []
        self._task: asyncio.Task[None] | None = None

    async def store(self, entry: Entry) -> Stored:
        """Return once the entry is durable, or raise `Refused`."""
        stored: asyncio.Future[Stored] = asyncio.get_running_loop().create_future()
        self._pending.append((entry, stored))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await stored

    async def _drain(self) -> None:
        while self._pending:
            batch, self._pending = self._pending[:_MAX_BATCH], self._pending[_MAX_BATCH:]
            results: Sequence[Stored | Refusal | Exception]
            try:
                results = await self._in_own_thread(_append, [entry for entry, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, stored), result in zip(batch, results, strict=True):
                if stored.cancelled():
                    continue
                if isinstance(result, Stored):
                    stored.set_result(result)
                else:
                    stored.set_exception(Refused(result) if isinstance(result, Refusal) else result)


def _append(entries: list[Entry]) -> list[Stored | Refusal]:
    try:
        return append(entries)
    except (DataError, IntegrityError):
        if len(entries) == 1:
            raise
    # One row is at fault. Storing them singly keeps it from taking the others down.
    results: list[Stored | Refusal] = []
    for entry in entries:
        try:
            results += append([entry])
        except (DataError, IntegrityError):
            results.append(Refusal.RETRY)
    return results
