"""Leaving, each outcome's page, the debrief and the permission that follows it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from studyplatform.lab.queries import protocol_on_return, was_seated_again
from studyplatform.participation import admission, journey, places
from studyplatform.participation.departure import choose_release
from studyplatform.participation.places import Place, Step
from studyplatform.payments.accounts import accounts_of
from studyplatform.portal.views.access import for_participant
from studyplatform.portal.views.steps.frame import at_step, onward, page
from studyplatform.studies import cookies
from studyplatform.studies.exits import exit_of
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people, rights

Outcome = Participant.Outcome


@for_participant
def leave(request: HttpRequest, participant: Participant) -> HttpResponse:
    if request.method == "POST":
        journey.stop(participant, played_before="played_before" in request.POST)
    elif not participant.finished_at:
        place = places.locate(participant)
        keeps_code = places.has_played_everything(participant, place)
        return page(request, participant, "leave", place=place, keeps_code=keeps_code)
    return onward(participant)


@at_step(Step.FINISHED)
def finished(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    if participant.withdrawn_at:
        return page(request, participant, "outcomes/withdrawn", **_way_out(participant))
    if participant.outcome == Outcome.COMPLETED:
        return redirect("portal:debrief", participant.token)
    if participant.outcome == Outcome.STOPPED and was_seated_again(participant):
        return _seated_again(request, participant)
    wants_back = participant.outcome == Outcome.TIMED_OUT and "carry_on" in request.POST
    if wants_back and admission.reclaim_seat(participant):
        return onward(participant)
    name = f"outcomes/{participant.outcome}"
    return page(request, participant, name, no_seat=wants_back, **_way_out(participant))


def _seated_again(request: HttpRequest, participant: Participant) -> HttpResponse:
    protocol = protocol_on_return(participant)
    consent, wants_back = protocol.consent_version, "carry_on" in request.POST
    # Agreement holds only for the text that was on the page.
    agrees = wants_back and request.POST.get("consent_version") == str(consent.version)
    if agrees and admission.rejoin(participant, protocol):
        return onward(participant)
    context = {
        "consent": consent,
        "is_amended": protocol != participant.protocol,
        "text_changed": wants_back and not agrees,
        "no_seat": agrees,
        **_way_out(participant),
    }
    return page(request, participant, "outcomes/seated_again", **context)


@at_step(Step.FINISHED)
def debrief(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    if participant.blind and not rights.has_left_for_good(participant):
        # They may yet come back, in any browser, so the cookie alone would not do.
        if request.method != "POST":
            return redirect("portal:finished", participant.token)
        people.record_not_blind(participant)
    context = _way_out(participant) | {"asks_release": rights.may_choose_release(participant)}
    response = page(request, participant, "debrief", **context)
    cookies.mark_knows_purpose(response)
    return response


@require_POST
@at_step(Step.FINISHED)
def release(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    answer = request.POST.get("release")
    if answer in ("yes", "no"):
        choose_release(participant, answer == "yes")
    return redirect(reverse("portal:debrief", args=[participant.token], fragment="release"))


def _way_out(participant: Participant) -> dict[str, Any]:
    """Someone who did not complete is told that their bonus stands."""
    accounts = [] if participant.completion_code else accounts_of(participant)
    return {"exit": exit_of(participant), "accounts": accounts}
