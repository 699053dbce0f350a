"""Checks and questionnaires."""

from django.http import HttpRequest, HttpResponse

from studyplatform.catalog.kinds import all_kinds
from studyplatform.participation import journey
from studyplatform.participation.places import Place, Step
from studyplatform.portal.forms import AfterGameForm, DeviceCheckForm, QuestionPageForm
from studyplatform.portal.views.steps.frame import at_step, kind_page, onward, page
from studyplatform.studies.models import Participant


def _ask(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    sheet = place.sheet
    assert sheet is not None
    is_reply = request.method == "POST" and (
        not sheet.items or request.POST.get("sheet") == sheet.mark
    )
    form = QuestionPageForm(sheet, request.POST if is_reply else None)
    if not form.is_valid():
        blocks = [
            (
                f"{kind.section}/facts.html",
                place.due[kind.name],
                kind.settings_in(sheet.protocol.spec),
            )
            for kind in all_kinds()
        ]
        return page(request, participant, place.step, place=place, form=form, blocks=blocks)
    journey.hand_in(participant, sheet, form.replies())
    return onward(participant)


eligibility = at_step(Step.ELIGIBILITY)(_ask)
instructions = at_step(Step.INSTRUCTIONS)(_ask)
questionnaire = at_step(Step.QUESTIONNAIRE)(_ask)


@at_step(Step.QUESTION)
def after_game(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    assert place.sheet is not None
    assert place.run is not None
    # A stale tab's answers are about an earlier game, and must not be taken for this one.
    is_reply = request.POST.get("run") == place.run.token
    form = AfterGameForm(place.sheet, request.POST if is_reply else None, place.run.env_kind)
    if not form.is_valid():
        return kind_page(request, participant, place, "question", form=form)
    played_before = form.cleaned_data["played_before"]
    journey.hand_in(participant, place.sheet, form.replies(), played_before=played_before)
    return onward(participant)


@at_step(Step.DEVICE)
def device(request: HttpRequest, participant: Participant, place: Place) -> HttpResponse:
    """Only the participant's own word fails a device, so they can first mend what they can."""
    needs = participant.protocol.spec.device
    gives_up = "unsuitable" in request.POST
    if not (gives_up or DeviceCheckForm(request.POST).meets(needs)):
        return page(request, participant, "device", needs=needs, tried=request.method == "POST")
    journey.settle_device(participant, suitable=not gives_up)
    return onward(participant)
