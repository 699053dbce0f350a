"""Work on the event loop that outlives whoever asked for it."""

import asyncio
import functools
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django import db
from django.conf import settings

from studyplatform.play.refusals import Refusal, Refused

_running: set[asyncio.Task[Any]] = set()  # the loop holds only weak references


def spawn[T](work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def see_through[T](work: Coroutine[Any, Any, T]) -> T:
    """Finish `work` even if its player hangs up: a step must not stop half-way."""
    return await asyncio.shield(spawn(work))


# Database calls from the event loop. Channels' `database_sync_to_async` sends every socket through
# one shared thread, where a single slow query would stall them all.


logger = logging.getLogger(__name__)


class DatabaseThreads:
    def __init__(self, count: int, name: str) -> None:
        self._executor = ThreadPoolExecutor(count, thread_name_prefix=name)

    async def __call__[**P, T](self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `call` in a thread. If the database fails, the player is told to try again."""
        bound = functools.partial(call, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._executor, guarded, bound)


def guarded[T](call: Callable[[], T]) -> T:
    try:
        return call()
    except db.Error as error:
        logger.warning("The database failed: %s", error)
        db.connection.close()
        raise Refused(Refusal.RETRY) from error
    finally:
        # Closing hands a PostgreSQL connection back to the pool. SQLite's is cheaper to keep.
        if not settings.EMBEDDED_DATABASE:
            db.connection.close()


in_database = DatabaseThreads(4, "play")
