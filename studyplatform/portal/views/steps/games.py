"""Starting a game, playing it and getting out of it."""

import contextlib

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyplatform.participation import journey
from studyplatform.participation.journey import Place, Step
from studyplatform.play.models import EndReason, RuleDescription
from studyplatform.play.refusals import Refused
from studyplatform.play.services import descriptions, runs
from studyplatform.portal.forms import DescriptionForm, ReportForm
from studyplatform.portal.views.access import for_participant
from studyplatform.portal.views.steps.frame import at_step, onward, page
from studyplatform.studies import cookies
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people


@at_step(Step.READY)
def ready(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    # A stale tab's button is for an earlier game, and must not start this one's clock.
    if request.POST.get("game") != str(place.game_number):
        return page(request, participant, "task_ready" if place.is_task else "ready", place=place)
    browser = people.register_browser(cookies.browser_token(request.COOKIES))
    journey.begin_game(participant, browser, place.game_number)
    return onward(participant)


@at_step(Step.PLAY)
def play(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    if place.run and place.run.is_task:
        return _task_page(request, participant, "task", place)
    return page(request, participant, "play", place=place)


@at_step(Step.RULE)
def rule(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    assert place.run is not None
    # A stale tab's words are about an earlier task, and must not be taken for this one.
    is_reply = request.POST.get("run") == place.run.token
    earlier = place.run.descriptions.values_list("text", flat=True).first()
    form = DescriptionForm(request.POST if is_reply else None, initial={"text": earlier})
    if not form.is_valid():
        return _task_page(request, participant, "rule", place, form=form)
    with contextlib.suppress(Refused):  # they have just left, and the next page says so
        descriptions.describe_at_end(place.run.pk, form.cleaned_data["text"])
    return onward(participant)


def _task_page(
    request: HttpRequest, participant: Participant, name: str, place: Place, **context: object
) -> HttpResponse:
    assert place.run is not None
    assert place.run.game_version is not None
    context["examples"] = place.run.game_version.examples
    context["longest_description"] = RuleDescription.MAX_LENGTH
    return page(request, participant, name, place=place, **context)


@require_POST
@for_participant
def give_up(request: HttpRequest, participant: Participant, run_token: str) -> HttpResponse:
    runs.end_run(get_object_or_404(participant.runs, token=run_token).pk, EndReason.GAVE_UP)
    return onward(participant)


@require_POST
@for_participant
def report(request: HttpRequest, participant: Participant, run_token: str) -> HttpResponse:
    run = get_object_or_404(participant.runs, token=run_token)
    form = ReportForm(request.POST)
    if not form.is_valid():
        return JsonResponse({"error": form.errors["text"][0]}, status=400)
    try:
        runs.report_problem(run, form.cleaned_data["text"])
    except Refused as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    except ValidationError as error:
        return JsonResponse({"error": error.messages[0]}, status=400)
    return JsonResponse({})
