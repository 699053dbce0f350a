"""A participant's pages. Each sends them on if they stand somewhere else."""

import functools
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studyplatform.fieldwork import journey
from studyplatform.fieldwork.journey import Place, Step
from studyplatform.play.models import EndReason
from studyplatform.play.refusals import Refused
from studyplatform.play.services import provenance, runs
from studyplatform.portal.forms import PlayedBeforeForm, ReportForm
from studyplatform.portal.views.access import View, for_participant
from studyplatform.studies import cookies
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people


def at_step(
    step: Step,
) -> Callable[[Callable[[HttpRequest, Participant, Place], HttpResponse]], View]:
    def decorate(view: Callable[[HttpRequest, Participant, Place], HttpResponse]) -> View:
        @for_participant
        @functools.wraps(view)
        def wrapper(request: HttpRequest, participant: Participant) -> HttpResponse:
            place = journey.settle(participant)
            if place.step != step:
                return redirect(f"portal:{place.step}", participant.token)
            return view(request, participant, place)

        return wrapper

    return decorate


def _onward(participant: Participant) -> HttpResponse:
    participant.refresh_from_db(fields=["instructed_at", "finished_at"])
    return redirect(f"portal:{journey.settle(participant).step}", participant.token)


def _page(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    limit = participant.protocol.time_limit
    context = {
        "participant": participant,
        "protocol": participant.protocol,
        "place": place,
        "minutes": max(1, round(limit.total_seconds() / 60)) if limit else None,
        "simulated": participant.simulated,
    }
    return render(request, f"portal/{place.step}.html", context)


@for_participant
def resume(request: HttpRequest, participant: Participant) -> HttpResponse:
    return _onward(participant)


@at_step(Step.INSTRUCTIONS)
def instructions(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    if request.method != "POST":
        return _page(request, participant, place)
    people.confirm_instructions(participant)
    return _onward(participant)


@at_step(Step.READY)
def ready(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    # A stale tab's button is for an earlier game, and must not start this one's clock.
    if request.POST.get("game") != str(place.game_number):
        return _page(request, participant, place)
    browser = people.register_browser(cookies.browser_token(request.COOKIES))
    journey.begin_game(participant, browser, place.game_number)
    return _onward(participant)


@at_step(Step.PLAY)
def play(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    return _page(request, participant, place)


@require_POST
@for_participant
def give_up(request: HttpRequest, participant: Participant, run_token: str) -> HttpResponse:
    runs.end_run(get_object_or_404(participant.runs, token=run_token).pk, EndReason.GAVE_UP)
    return _onward(participant)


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
    return JsonResponse({})


@at_step(Step.QUESTION)
def question(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    form = PlayedBeforeForm(request.POST)
    # A stale tab's answer is about an earlier game, and must not be taken for this one.
    if not (place.run and form.is_valid() and form.cleaned_data["run"] == place.run.token):
        return _page(request, participant, place)
    provenance.record_played_before(place.run, form.cleaned_data["played_before"])
    return _onward(participant)


@for_participant
def leave(request: HttpRequest, participant: Participant) -> HttpResponse:
    if request.method == "POST":
        journey.stop(participant, played_before="played_before" in request.POST)
    elif not participant.finished_at:
        place = journey.locate(participant)
        keeps_code = journey.has_played_everything(participant, place)
        context = {"participant": participant, "place": place, "keeps_code": keeps_code}
        return render(request, "portal/leave.html", context)
    return _onward(participant)


@at_step(Step.FINISHED)
def finished(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    if participant.outcome == Participant.Outcome.COMPLETED:
        return redirect("portal:debrief", participant.token)
    return _page(request, participant, place)


@at_step(Step.FINISHED)
def debrief(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    context = {"participant": participant, "protocol": participant.protocol}
    response = render(request, "portal/debrief.html", context)
    cookies.mark_knows_purpose(response)
    return response
