"""Tells a waiting client that its link is alive.

Taking silence for a dead link, it would reconnect, and another server would rebuild its game too.
A crowd that does so keeps the servers busy for several times as long.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from studyplatform.play.live.errands import spawn

_EVERY_SECONDS = 4
_TIMES = 15  # after that this server may be stuck, and the client had better try another


@contextmanager
def reassuring(say: Callable[[], Coroutine[Any, Any, None]]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def remind(times_left: int) -> None:
        nonlocal timer
        spawn(say())
        if times_left > 1:
            timer = loop.call_later(_EVERY_SECONDS, remind, times_left - 1)

    timer = loop.call_later(_EVERY_SECONDS, remind, _TIMES)
    try:
        yield
    finally:
        timer.cancel()
