"""A lab's shared computers: what their browsers hold, and what is added to their pages."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers

from studyplatform.lab.models import Sitting
from studyplatform.lab.queries import follow_seat, is_paused, open_sittings, sitting_in_browser
from studyplatform.studies import cookies
from studyplatform.studies.models import Participant, Seat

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
    value = roster_id.encode().hex()  # a cookie cannot hold every letter
    salt = seat.token + browser_token
    cookies.set_signed(response, _TYPED_ID, value, salt=salt, max_age=_TYPED_ID_STAYS)


def typed_id(request: HttpRequest, seat: Seat) -> str:
    salt = seat.token + cookies.browser_token(request.COOKIES)
    return bytes.fromhex(request.get_signed_cookie(_TYPED_ID, default="", salt=salt) or "").decode()


def forget_typed_id(response: HttpResponse) -> None:
    response.delete_cookie(_TYPED_ID, samesite="Lax")


def watch_seat(request: HttpRequest, response: HttpResponse, participant: Participant) -> None:
    """Give the page the script that covers it during a pause, and leaves it at a handover."""
    sitting = open_sittings().filter(participant_id=participant.pk).first()
    if sitting is None:
        return
    if request.method == "POST":  # it may have begun a game just as the seat was paused
        follow_seat(sitting.pk)
    _add_to_page(response, "watch", sitting=sitting, paused=is_paused(sitting))


def back_to_seat(request: HttpRequest) -> HttpResponse | None:
    """Where a lab computer goes instead of a page of someone who has left it."""
    seat = Seat.objects.filter(token=cookies.seat_token(request.COOKIES)).first()
    return redirect("portal:seat", seat.token) if seat else None


def only_while_seated(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Guard a private link's page. A shared computer's history would hand it to the next person."""

    @functools.wraps(view)
    def wrapper(request: HttpRequest, rights_token: str, **more: Any) -> HttpResponse:
        if not cookies.seat_token(request.COOKIES):
            return view(request, rights_token, **more)
        sitting = sitting_in_browser(cookies.browser_token(request.COOKIES))
        if sitting and sitting.participant.rights_token == rights_token:
            response = view(request, rights_token, **more)
            if Sitting.objects.filter(pk=sitting.pk).exists():
                watch_seat(request, response, sitting.participant)
            else:  # they have just erased their data
                _add_to_page(response, "parting_watch", seat=sitting.seat)
        elif Sitting.objects.filter(participant__rights_token=rights_token).exists():
            response = render(request, "portal/lab/not_here.html", status=403)
            add_never_cache_headers(response)
        else:
            response = view(request, rights_token, **more)
        return response

    return wrapper


def _add_to_page(response: HttpResponse, part: str, **context: Any) -> None:
    if response.streaming or response.has_header("Content-Disposition"):
        return
    page, closing, rest = response.content.rpartition(b"</body>")
    if closing:
        added = render_to_string(f"portal/lab/{part}.html", context).encode()
        response.content = page + added + closing + rest
