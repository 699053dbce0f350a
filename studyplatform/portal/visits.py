"""Counts visitors once each. What a visit has been counted as is kept by the visitor alone."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from studyplatform.studies.identity import Identity
from studyplatform.studies.models import Cohort, Person
from studyplatform.studies.services.cohorts import Counter, tally

_COOKIE = "study_visit"
_LIFETIME = timedelta(days=30)
_COUNTERS: tuple[Counter, ...] = ("declined", "turned_away")


def count_visit(
    request: HttpRequest,
    response: HttpResponse,
    cohort: Cohort,
    identity: Identity,
    ending: Counter | None = None,
    *,
    joined: bool = False,
) -> None:
    """Count an arrival, and how it ended. A later ending takes the place of an earlier one."""
    if request.method == "HEAD" or "prefetch" in request.headers.get("Sec-Purpose", ""):
        return
    # The salt makes the cookie hold for one person, so the next in this browser counts too.
    salt = cohort.token + ("" if identity.basis == Person.Basis.BROWSER else identity.key_hash)
    counted_as = request.get_signed_cookie(_COOKIE, default=None, salt=salt)
    if counted_as is None:
        tally(cohort, "arrived")
    elif ending == counted_as or not (ending or joined):
        return
    for counter in _COUNTERS:
        if change := (counter == ending) - (counter == counted_as):
            tally(cohort, counter, change)
    response.set_signed_cookie(
        _COOKIE,
        ending or "arrived",
        salt=salt,
        max_age=_LIFETIME,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
