"""Work on the event loop that outlives whoever asked for it."""

import asyncio
from collections.abc import Coroutine
from typing import Any

_running: set[asyncio.Task[Any]] = set()  # the loop holds only weak references


def spawn[T](work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def see_through[T](work: Coroutine[Any, Any, T]) -> T:
    """Finish `work` even if its player hangs up: a step must not stop half-way."""
    return await asyncio.shield(spawn(work))
