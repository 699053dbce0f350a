"""Starting a game, playing it and getting out of it."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyplatform.participation import journey
from studyplatform.participation.places import Place, Step
from studyplatform.play.models import EndReason
from studyplatform.play.refusals import Refused
from studyplatform.play.services import runs
from studyplatform.portal.forms import ReportForm
from studyplatform.portal.views.access import for_participant
from studyplatform.portal.views.steps.frame import at_step, kind_page, onward
from studyplatform.studies import cookies
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people


@at_step(Step.READY)
def ready(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    # A stale tab's button is for an earlier game, and must not start this one's clock.
    if request.POST.get("game") != str(place.game_number):
        return kind_page(request, participant, place, "ready")
    browser = people.register_browser(cookies.browser_token(request.COOKIES))
    journey.begin_game(participant, browser, place.game_number)
    return onward(participant)


@at_step(Step.PLAY)
def play(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    assert place.run is not None
    context = place.run.env_kind.page_context(place.run)
    return kind_page(request, participant, place, "play", **context)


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
