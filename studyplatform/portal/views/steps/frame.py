"""What every step's view shares."""

import functools
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from studyplatform.participation import journey
from studyplatform.participation.journey import Place, Step
from studyplatform.portal.views.access import View, for_participant
from studyplatform.studies.models import Participant

type StepView = Callable[[HttpRequest, Participant, Place], HttpResponse]


def at_step(step: Step) -> Callable[[StepView], View]:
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
    games, tasks = participant.protocol.spec.games, participant.protocol.spec.tasks
    shared = {
        "participant": participant,
        "protocol": participant.protocol,
        "minutes": _whole(games.hard_minutes),
        "soft_minutes": _whole(games.soft_minutes),
        "task_minutes": _whole(tasks.hard_minutes),
        "soft_task_minutes": _whole(tasks.soft_minutes),
        "simulated": participant.simulated,
    }
    return render(request, f"portal/{name}.html", shared | context)


def _whole(minutes: float | None) -> int | None:
    """Rounded down, so as not to promise time that is not given."""
    return max(1, int(minutes)) if minutes else None


@for_participant
def resume(request: HttpRequest, participant: Participant) -> HttpResponse:
    return onward(participant)
