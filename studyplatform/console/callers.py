"""Where a sign-in comes from, for throttling: its address, and whether its browser is known."""

import secrets
from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.crypto import salted_hmac

from studyplatform.accounts.sign_in import Caller

_KNOWN_FOR = timedelta(days=365)


def caller_of(request: HttpRequest, username: str) -> Caller:
    known_as = request.get_signed_cookie(_cookie_name(username), "", max_age=_KNOWN_FOR)
    return Caller(address=_address(request), known_as=known_as or "")


def remember_browser(response: HttpResponse, username: str) -> None:
    """The cookie signs nobody in. Its signature covers its name, so it fits one account only."""
    response.set_signed_cookie(
        _cookie_name(username),
        secrets.token_hex(16),
        max_age=_KNOWN_FOR,
        path=reverse("console:login"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _cookie_name(username: str) -> str:
    return "known_" + salted_hmac("known browser", username, algorithm="sha256").hexdigest()[:16]


def _address(request: HttpRequest) -> str:
    """Our own proxy is believed about the last hop. Anyone else could make it up."""
    address: str = request.META.get("REMOTE_ADDR", "")
    try:
        parsed = ip_address(address)
        is_proxy = parsed.is_loopback or any(parsed in each for each in settings.PROXIES)
        if is_proxy and (forwarded := request.headers.get("X-Forwarded-For")):
            parsed = ip_address(forwarded.rpartition(",")[2].strip())
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):  # one subscriber has a whole /64
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return str(parsed)
