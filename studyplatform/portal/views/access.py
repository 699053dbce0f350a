"""Whose page this is."""

import functools
from collections.abc import Callable
from typing import Concatenate

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from studyplatform.participation import journey
from studyplatform.portal.lab.pages import back_to_seat, watch_seat
from studyplatform.portal.views.erased import unless_erased
from studyplatform.portal.views.notices import notice
from studyplatform.studies import cookies
from studyplatform.studies.models import Participant
from studyplatform.studies.queries import participants_in_browser
from studyplatform.studies.services import people
from studyplatform.studies.spec.cohort import CohortKind

type View = Callable[..., HttpResponse]


def for_participant[**P](
    view: Callable[Concatenate[HttpRequest, Participant, P], HttpResponse],
) -> View:
    """Find the participant in the address, if this browser is one of theirs."""

    @never_cache
    @functools.wraps(view)
    def wrapper(
        request: HttpRequest, token: str, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponse:
        own = participants_in_browser(cookies.browser_token(request.COOKIES))
        participant = own.select_related("protocol", "cohort").filter(token=token).first()

        def answer(participant: Participant) -> HttpResponse:
            if cookies.knows_purpose(request.COOKIES):
                journey.record_not_blind(participant)
            people.note_seen(participant)
            response = view(request, participant, *args, **kwargs)
            if participant.cohort.kind == CohortKind.LAB:
                watch_seat(request, response, participant)
            return response

        return (
            unless_erased(participant, answer)
            or back_to_seat(request)
            or notice(request, "other_browser", status=403)
        )

    return wrapper
