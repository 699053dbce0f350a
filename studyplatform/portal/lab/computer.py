"""What a shared computer's browser remembers, and how it is made to forget."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from studyplatform.studies import cookies
from studyplatform.studies.models import Seat

_TYPED_ID = "study_newcomer"
_TYPED_ID_STAYS = timedelta(days=1)  # at most: it goes when the seat's page is next shown


def start_afresh(
    request: HttpRequest, response: HttpResponse, seat: Seat, browser_token: str
) -> None:
    """Make this browser a stranger to all that it has shown, to anyone, and sign any staff out."""
    logout(request)
    cookies.become_new_browser(response, browser_token, seat.token)
    forget_typed_id(response)
    response["Clear-Site-Data"] = '"storage"'


def keep_typed_id(response: HttpResponse, seat: Seat, browser_token: str, roster_id: str) -> None:
    """Until they consent, the id that they typed is kept by their browser alone."""
    response.cookies.pop(_TYPED_ID, None)  # or it would keep the expiry of a deletion
    response.set_signed_cookie(
        _TYPED_ID,
        roster_id.encode().hex(),  # a cookie cannot hold every letter
        salt=seat.token + browser_token,
        max_age=_TYPED_ID_STAYS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def typed_id(request: HttpRequest, seat: Seat) -> str:
    salt = seat.token + cookies.browser_token(request.COOKIES)
    return bytes.fromhex(request.get_signed_cookie(_TYPED_ID, default="", salt=salt) or "").decode()


def forget_typed_id(response: HttpResponse) -> None:
    response.delete_cookie(_TYPED_ID, samesite="Lax")
