"""The cookies by which a browser is known. Until consent, the server stores nothing about them."""

import re
import secrets
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.http import HttpResponseBase

_BROWSER = "study_browser"
_DEBRIEFED = "study_debriefed"
_TOKEN = re.compile(r"[0-9a-f]{48}")
_LIFETIME = timedelta(days=400)  # the longest that browsers allow


def browser_token(cookies: Mapping[str, str]) -> str:
    """The browser's token, or an empty string if it has none."""
    token = cookies.get(_BROWSER, "")
    return token if _TOKEN.fullmatch(token) else ""


def keep_browser_token(response: HttpResponseBase, cookies: Mapping[str, str]) -> None:
    _set(response, _BROWSER, browser_token(cookies) or secrets.token_hex(24))


def was_debriefed(cookies: Mapping[str, str]) -> bool:
    return _DEBRIEFED in cookies


def mark_debriefed(response: HttpResponseBase) -> None:
    _set(response, _DEBRIEFED, "1")


def _set(response: HttpResponseBase, name: str, value: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(name, value, _LIFETIME, secure=secure, httponly=True, samesite="Lax")
