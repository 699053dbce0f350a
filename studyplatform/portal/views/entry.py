"""The way in: a cohort's link, and the choice to take part."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from studyplatform.fieldwork import admission
from studyplatform.portal.views.notices import notice
from studyplatform.studies import cookies
from studyplatform.studies.identity import BadRecruiterId, Identity, identify
from studyplatform.studies.models import Cohort, Participant
from studyplatform.studies.queries import (
    current_protocol,
    find_participant,
    participants_in_browser,
    protocol_on_offer,
)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    cohort = get_object_or_404(Cohort.objects.select_related("study"), token=token)
    if request.POST.get("choice") == "decline":
        return redirect("portal:declined", cohort.token)
    browser = cookies.browser_token(request.COOKIES)
    if request.method == "POST" and not browser:
        return notice(request, "cookies", status=400)
    try:
        identity = identify(cohort, browser, request.GET.get(cohort.id_parameter, ""))
    except BadRecruiterId:
        return notice(request, "incomplete_link", status=400)

    if participant := find_participant(cohort.study, identity):
        response = _come_back(request, participant, browser)
    else:
        response = _ask_for_consent(request, cohort, identity, browser)
    cookies.keep_browser_token(response, browser)
    return response


def _come_back(request: HttpRequest, participant: Participant, browser: str) -> HttpResponse:
    if not participants_in_browser(browser).filter(pk=participant.pk).exists():
        if request.method != "POST":  # so that a link scanner's visit changes nothing
            return render(request, "portal/welcome_back.html")
        admission.admit_browser(participant, browser)
    return redirect("portal:resume", participant.token)


def _ask_for_consent(
    request: HttpRequest, cohort: Cohort, identity: Identity, browser: str
) -> HttpResponse:
    choice = request.POST.get("choice")
    protocol = protocol_on_offer(cohort)
    if protocol is None:
        return notice(request, "closed")
    # Agreement holds only for the text that was on the page.
    version_read = request.POST.get("consent_version")
    if choice == "agree" and version_read == str(protocol.consent_version.version):
        blind = not cookies.knows_purpose(request.COOKIES)
        participant = admission.join(cohort, protocol, identity, browser, blind=blind)
        return redirect("portal:resume", participant.token)
    context = {"consent": protocol.consent_version, "text_changed": choice == "agree"}
    return render(request, "portal/consent.html", context | {"simulated": cohort.simulated})


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def declined(request: HttpRequest, token: str) -> HttpResponse:
    """Those who say no are offered the debrief too, unless this browser is still taking part."""
    cohort = get_object_or_404(Cohort.objects.select_related("study"), token=token)
    here = participants_in_browser(cookies.browser_token(request.COOKIES))
    taking_part = here.filter(study=cohort.study, finished_at=None).order_by("pk").last()
    if request.method != "POST" or taking_part:
        return render(request, "portal/declined.html", {"participant": taking_part})
    response = render(request, "portal/debrief.html", {"protocol": current_protocol(cohort.study)})
    cookies.mark_knows_purpose(response)
    return response
