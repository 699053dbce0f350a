"""Consent after joining: the copy to keep, and agreeing again to an amended text."""

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from studyplatform.participation import journey
from studyplatform.participation.places import Place, Step
from studyplatform.portal.views.access import for_participant
from studyplatform.portal.views.steps.frame import at_step, onward, page
from studyplatform.studies.consent_form import changes_between
from studyplatform.studies.models import Consent, Participant


@at_step(Step.AMENDMENT)
def amendment(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    assert place.amended is not None
    consent = place.amended.consent_version
    choice = request.POST.get("choice")
    if choice == "decline":
        journey.decline_amendment(participant)
    elif choice == "agree" and request.POST.get("consent_version") == str(consent.version):
        journey.accept_amendment(participant, consent)
    else:
        changes = changes_between(participant.protocol.consent_version.text, consent.text)
        context = {"consent": consent, "changes": changes, "text_changed": choice == "agree"}
        return page(request, participant, "amendment", **context)
    return onward(participant)


@for_participant
def consent_copy(request: HttpRequest, participant: Participant) -> HttpResponse:
    return page(request, participant, "consent_copy", consents=_newest_first(participant))


@for_participant
def consent_file(request: HttpRequest, participant: Participant) -> HttpResponse:
    response = page(request, participant, "consent_file", consents=_newest_first(participant))
    response["Content-Disposition"] = content_disposition_header(True, "consent.html") or ""
    return response


def _newest_first(participant: Participant) -> list[Consent]:
    return list(participant.consents.select_related("version").order_by("-pk"))
