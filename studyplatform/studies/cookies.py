"""The cookies by which a browser is known. Until consent, the server stores nothing about them."""

import re
import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase
from django.utils.crypto import salted_hmac

_BROWSER = "study_browser"
_KNOWS_PURPOSE = "study_informed"
_SEAT = "study_seat"
_PATTERNS = "study_patterns"  # the player reads and writes this one
_TOKEN = re.compile(r"[0-9a-f]{48}")
_LIFETIME = timedelta(days=400)  # the longest that browsers allow


def browser_token(cookies: Mapping[str, str]) -> str:
    """The browser's token, or an empty string if it has none."""
    token = cookies.get(_BROWSER, "")
    return token if _TOKEN.fullmatch(token) else ""


def new_browser_token() -> str:
    return secrets.token_hex(24)


def next_browser_token(token: str, occasion: str) -> str:
    """A token that looks unrelated to `token`, and is the same whenever the occasion is."""
    return salted_hmac("next browser", f"{token} {occasion}", algorithm="sha256").hexdigest()[:48]


def keep_browser_token(response: HttpResponseBase, token: str) -> None:
    """Renew the browser's token, or give it its first."""
    _set(response, _BROWSER, token or new_browser_token())


def knows_purpose(cookies: Mapping[str, str]) -> bool:
    """Whether this browser has shown a page that tells that actions are counted."""
    return _KNOWS_PURPOSE in cookies


def mark_knows_purpose(response: HttpResponseBase) -> None:
    _set(response, _KNOWS_PURPOSE, "1")


def seat_token(cookies: Mapping[str, str]) -> str:
    """The lab seat at which this browser was last used, or an empty string."""
    token = cookies.get(_SEAT, "")
    return token if token.isalnum() else ""


def become_new_browser(response: HttpResponseBase, token: str, seat: str) -> None:
    """Leave nothing of the last person in a lab computer's cookies."""
    _set(response, _BROWSER, token)
    _set(response, _SEAT, seat)
    for name in (_KNOWS_PURPOSE, _PATTERNS):
        response.delete_cookie(name, samesite="Lax")


def turn_on_patterns(response: HttpResponseBase) -> None:
    response.cookies.pop(_PATTERNS, None)  # or it would keep the expiry of a deletion
    response.set_cookie(_PATTERNS, "true", samesite="Lax")


def set_signed(response: HttpResponseBase, name: str, value: str, **options: Any) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_signed_cookie(name, value, secure=secure, httponly=True, samesite="Lax", **options)


def _set(response: HttpResponseBase, name: str, value: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(name, value, _LIFETIME, secure=secure, httponly=True, samesite="Lax")
