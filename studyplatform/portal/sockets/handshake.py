"""What a socket's opening request says about who is calling."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qsl

from django.conf import settings
from django.http import parse_cookie
from django.http.request import split_domain_port, validate_host

from studyplatform.studies.cookies import browser_token

_TAB = re.compile(r"[0-9A-Za-z_-]{8,40}")


@dataclass(frozen=True)
class Handshake:
    is_same_origin: bool
    browser_token: str
    tab: str  # empty if missing or malformed
    is_reconnecting: bool
    has_pulse: bool  # it promises to ping whenever it has nothing else to say

    @classmethod
    def of(cls, scope: Mapping[str, Any]) -> Self:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
        tab = query.get("tab", "")
        return cls(
            is_same_origin=_is_same_origin(headers.get(b"origin"), headers.get(b"host", "")),
            browser_token=browser_token(parse_cookie(headers.get(b"cookie", ""))),
            tab=tab if _TAB.fullmatch(tab) else "",
            is_reconnecting=query.get("reconnect") == "1",
            has_pulse=query.get("pulse") == "1",
        )


def _is_same_origin(origin: str | None, host: str) -> bool:
    """Stricter than Channels' validator, which would let in any other port of an allowed host.

    Browsers always send an origin. A script that sends none carries nobody else's cookie.
    """
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        return False
    return origin in (None, f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
