"""Serves the API's views straight from the event loop.

Django's handler starts a thread for each request and passes it through middleware for sessions and
pages. That costs several times a game's step, and would queue agents with the participants' pages.
"""

import io
from inspect import iscoroutinefunction
from typing import Any

from asgiref.typing import ASGIReceiveCallable, ASGISendCallable, HTTPScope
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse
from django.urls import Resolver404, resolve

from studyplatform.api.errors import problem

PREFIX = "/api/"
MAX_BODY_BYTES = 256 * 1024
_PAGES = {f"{PREFIX}docs", f"{PREFIX}openapi.json"}
_NO_ROUTE = f"There is no such route. {PREFIX}docs lists them."


def in_front_of(pages: Any) -> Any:
    """An application for HTTP that answers the API itself and leaves the rest to `pages`."""

    async def application(
        scope: HTTPScope, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        # The toolkit keeps a base URL's last slash, and so asks for //api/games.
        path = "/" + scope["path"].lstrip("/")
        if not path.startswith(PREFIX) or path in _PAGES:
            await pages(scope, receive, send)
        elif (body := await _read_body(receive)) is not None:
            await _send(await _answer({**scope, "path": path}, body), send)

    return application


async def _read_body(receive: ASGIReceiveCallable) -> bytes | None:
    """None if the agent has hung up. `server.bodies` keeps it within `MAX_BODY_BYTES`."""
    body = b""
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body"):
            return body
    return None


async def _answer(scope: HTTPScope, body: bytes) -> HttpResponse:
    try:
        request = ASGIRequest(dict(scope), io.BytesIO(body))
        request.get_host()
        match = resolve(request.path_info)
    except DisallowedHost:
        return problem(400, "This server does not answer to that host name.")
    except Resolver404:
        return problem(404, _NO_ROUTE)
    except ValueError:
        return problem(400, "The address or a header cannot be read.")
    if not iscoroutinefunction(match.func):
        return problem(404, _NO_ROUTE)
    response: HttpResponse = await match.func(request, **match.kwargs)
    if response.status_code == 405:
        allowed = response["Allow"]
        response = problem(405, f"This route takes {allowed}, not {request.method}.")
        response["Allow"] = allowed
    return response


async def _send(response: HttpResponse, send: ASGISendCallable) -> None:
    content = response.content
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    headers += [
        (b"Content-Length", b"%d" % len(content)),
        (b"Cache-Control", b"no-store"),
        (b"X-Content-Type-Options", b"nosniff"),
    ]
    status = response.status_code
    await send(
        {"type": "http.response.start", "status": status, "headers": headers, "trailers": False}
    )
    await send({"type": "http.response.body", "body": content, "more_body": False})
