"""Handles one request in a process of its own, which runs the same middleware and views.

To read a roster or a submission takes many times its size in memory, and holds Python's lock for
seconds. Here no player waits for that, and the memory is given back afterwards.
"""

import asyncio
import contextlib
import os
import pickle
import sys
from typing import Any

from django.core.asgi import get_asgi_application

type _Message = dict[str, Any]


async def handle(scope: _Message, receive: Any, send: Any) -> None:
    """An ASGI application. The child starts up while the body is still on its way."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    assert child.stdin
    assert child.stdout
    try:
        child.stdin.write(pickle.dumps(scope))
        while (message := await receive())["type"] == "http.request":
            child.stdin.write(pickle.dumps(message))
            await child.stdin.drain()
            if not message["more_body"]:
                for reply in pickle.loads(await child.stdout.read()):
                    await send(reply)
                return
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.communicate()


async def _answer(application: Any) -> list[_Message]:
    replies: list[_Message] = []
    has_more = True

    async def receive() -> _Message:
        nonlocal has_more
        if not has_more:
            await asyncio.Future()  # Django now listens for a hang-up, which the parent sees to
        message: _Message = pickle.load(sys.stdin.buffer)
        has_more = message["more_body"]
        return message

    async def send(reply: _Message) -> None:
        replies.append(reply)

    await application(pickle.load(sys.stdin.buffer), receive, send)
    return replies


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):  # the web process has gone
        answer = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # so that nothing that is printed can spoil the answer
        with answer:
            pickle.dump(asyncio.run(_answer(get_asgi_application())), answer)
