"""Using a right never costs someone the exit by which their recruiter pays them."""

import pytest
from django.test import Client

from studyplatform.participation import journey
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people
from tests.support import factories, recruiting
from tests.support.games import WINNING

pytestmark = pytest.mark.django_db
COMPLETION, RETURN = "complete?cc=DONE1234", "return your submission"


def from_prolific(stage):
    """Their browser, their link and themselves."""
    room = recruiting.cohort(kind="prolific", exits={"completed": "DONE1234"})
    browser, link = Client(), recruiting.link(room, f"?PROLIFIC_PID={'5a' * 12}")
    recruiting.agree(link, browser)
    participant = Participant.objects.get()
    if stage != "begun":
        people.confirm_screening(participant)
        people.confirm_instructions(participant)
        participant.refresh_from_db()
        participant.cookie = browser.cookies["study_browser"].value
        factories.play(factories.run(participant), WINNING)
    if stage == "completed":
        journey.stop(participant)
    return browser, link, participant


STAGES = pytest.mark.parametrize("stage", ["begun", "last question", "completed"])


@STAGES
def test_withdrawing(stage):
    browser, link, participant = from_prolific(stage)
    address, unfinished = f"/my-data/{participant.rights_token}/withdraw/", stage == "begun"
    assert ("without being completed" in browser.get(address).text) == unfinished
    browser.post(address)
    page = browser.get(link, follow=True).text
    assert "You have withdrawn" in page
    assert (COMPLETION in page, RETURN in page) == (not unfinished, unfinished)


@STAGES
def test_erasing(stage):
    browser, link, participant = from_prolific(stage)
    address, unfinished = f"/my-data/{participant.rights_token}/erase/", stage == "begun"
    assert ("without being completed" in browser.get(address).text) == unfinished
    last_page = browser.post(address, {"understood": "on"}).text
    assert (COMPLETION in last_page, RETURN in last_page) == (not unfinished, unfinished)
    page = browser.get(link).text
    assert ("only if you did not complete" in page, RETURN in page) == (True, False)
