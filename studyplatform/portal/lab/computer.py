"""What a shared computer's browser remembers, and how it is made to forget."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from studyplatform.studies import cookies
from studyplatform.studies.models import Seat

_NEWCOMER = "study_newcomer"
# Someone who has not answered the consent form by then has walked away from it.
_NEWCOMER_STAYS = timedelta(minutes=30)


def start_afresh(
    request: HttpRequest, response: HttpResponse, seat: Seat, browser_token: str
) -> None:
    """Make this browser a stranger to all that it has shown, to anyone, and sign any staff out."""
    logout(request)
    cookies.become_new_browser(response, browser_token, seat.token)
    forget_newcomer(response)
    response["Clear-Site-Data"] = '"storage"'


def remember_newcomer(
    response: HttpResponse, seat: Seat, browser_token: str, roster_id: str
) -> None:
    """Until they consent, the id that they typed is kept by their browser alone."""
    response.cookies.pop(_NEWCOMER, None)  # or it would keep the expiry of a deletion
    response.set_signed_cookie(
        _NEWCOMER,
        roster_id.encode().hex(),  # a cookie cannot hold every letter
        salt=seat.token + browser_token,
        max_age=_NEWCOMER_STAYS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def newcomers_id(request: HttpRequest, seat: Seat) -> str | None:
    """Empty if they gave none. None if nobody has pressed Start in this browser."""
    salt = seat.token + cookies.browser_token(request.COOKIES)
    kept = request.get_signed_cookie(_NEWCOMER, default=None, salt=salt, max_age=_NEWCOMER_STAYS)
    return None if kept is None else bytes.fromhex(kept).decode()


def forget_newcomer(response: HttpResponse) -> None:
    response.delete_cookie(_NEWCOMER, samesite="Lax")
