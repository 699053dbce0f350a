"""The cookies by which a browser is known. Until consent, the server stores nothing about them."""

import re
import secrets
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.http import HttpResponseBase

_BROWSER = "study_browser"
_KNOWS_PURPOSE = "study_informed"
_TOKEN = re.compile(r"[0-9a-f]{48}")
_LIFETIME = timedelta(days=400)  # the longest that browsers allow


def browser_token(cookies: Mapping[str, str]) -> str:
    """The browser's token, or an empty string if it has none."""
    token = cookies.get(_BROWSER, "")
    return token if _TOKEN.fullmatch(token) else ""


def new_browser_token() -> str:
    return secrets.token_hex(24)


def keep_browser_token(response: HttpResponseBase, token: str) -> None:
    """Renew the browser's token, or give it its first."""
    _set(response, _BROWSER, token or new_browser_token())


def knows_purpose(cookies: Mapping[str, str]) -> bool:
    """Whether this browser has shown a page that tells that actions are counted."""
    return _KNOWS_PURPOSE in cookies


def mark_knows_purpose(response: HttpResponseBase) -> None:
    _set(response, _KNOWS_PURPOSE, "1")


def _set(response: HttpResponseBase, name: str, value: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(name, value, _LIFETIME, secure=secure, httponly=True, samesite="Lax")
