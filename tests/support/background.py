"""An event loop beside a test, which can then block while sockets go on."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager


@contextmanager
def background_loop():
    """Yields a function that starts a coroutine and gives its future. Leaving cancels them all."""
    started = Future()

    async def wait_for_the_end():
        end = asyncio.Event()
        started.set_result((asyncio.get_running_loop(), end))
        await end.wait()

    thread = threading.Thread(target=asyncio.run, args=[wait_for_the_end()])
    thread.start()
    loop, end = started.result()
    try:
        yield lambda work: asyncio.run_coroutine_threadsafe(work, loop)
    finally:
        loop.call_soon_threadsafe(end.set)
        thread.join()
