"""Database calls from the event loop.

Channels' `database_sync_to_async` sends every socket through one shared thread, where a single
slow query would stall them all.
"""

import asyncio
import functools
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django import db
from django.conf import settings

from studyplatform.play.refusals import Refusal, Refused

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
