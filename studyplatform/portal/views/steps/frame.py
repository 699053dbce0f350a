"""What every step's view shares."""

import functools
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from studyplatform.participation import journey
from studyplatform.participation.places import Place
from studyplatform.portal.views.access import View, for_participant
from studyplatform.studies.models import Participant

type StepView = Callable[[HttpRequest, Participant, Place], HttpResponse]


def at_step(step: str) -> Callable[[StepView], View]:
    def decorate(view: StepView) -> View:
        @for_participant
        @functools.wraps(view)
        def wrapper(request: HttpRequest, participant: Participant) -> HttpResponse:
            place = journey.settle(participant)
            if place.step != step:
                return redirect(f"portal:{place.step}", participant.token)
            return view(request, participant, place)

        return wrapper

    return decorate


def onward(participant: Participant) -> HttpResponse:
    participant.refresh_from_db()
    return redirect(f"portal:{journey.settle(participant).step}", participant.token)


def page(
    request: HttpRequest, participant: Participant, name: str, **context: object
) -> HttpResponse:
    return render(request, f"portal/{name}.html", _shared(participant) | context)


def kind_page(
    request: HttpRequest, participant: Participant, place: Place, name: str, **context: object
) -> HttpResponse:
    """From the kind's own folder or, if that has no such page, the portal's."""
    assert place.kind is not None
    templates = [f"{place.kind.section}/{name}.html", f"portal/{name}.html"]
    minutes = place.kind.settings_in(participant.protocol.spec).promised_minutes
    return render(
        request, templates, _shared(participant) | {"place": place, "limits": minutes} | context
    )


def _shared(participant: Participant) -> dict[str, object]:
    return {
        "participant": participant,
        "protocol": participant.protocol,
        "simulated": participant.simulated,
    }


@for_participant
def resume(request: HttpRequest, participant: Participant) -> HttpResponse:
    return onward(participant)
