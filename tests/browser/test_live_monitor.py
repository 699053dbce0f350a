import pytest
from playwright.sync_api import expect

from studyplatform.play.services.runs import report_problem
from studyplatform.review.selection import exclusion_of
from tests.support import factories
from tests.support.games import LEFT
from tests.support.installation import eventually
from tests.support.player import serious_findings, sign_in
from tests.support.review import address

pytestmark = pytest.mark.browser


def test_staff_watch_a_study_and_exclude_those_whom_they_tick(server, new_page):
    study = factories.study()
    first = factories.played(study, [LEFT], end=None)
    page = sign_in(new_page(), server)
    page.clock.install()
    page.goto(server.url + address("monitor", study))

    def next_round(shows):
        eventually(lambda: page.clock.run_for(1000) or page.get_by_text(shows).count())

    link = page.get_by_role("link", name=first.participant.pseudonym)
    link.focus()
    second = factories.played(study, [LEFT] * 2, end=None)
    report_problem(second, "The board froze")
    next_round("The board froze")
    expect(link).to_be_focused()

    page.context.set_offline(True)
    next_round("The link to the server is lost")
    page.context.set_offline(False)
    report_problem(first, "Mine too")
    next_round("Mine too")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.clock.resume()
    assert serious_findings(page) == []

    page.get_by_role("link", name="Participants").click()
    exclude = page.get_by_role("button", name="Exclude")
    expect(exclude).to_be_disabled()
    page.get_by_label("All 2").check()
    page.get_by_label(f"Tick {second.participant.pseudonym}").uncheck()
    expect(page.get_by_label("All 2")).not_to_be_checked()
    exclude.click()
    page.get_by_label("Reason").fill("A member of the team")
    exclude.click()
    expect(page.get_by_text("Participants newly excluded: 1.")).to_be_visible()
    for run in (first, second):
        factories.runs.end_run(run.pk, "gave_up")
    assert [exclusion_of(run) for run in study.runs.order_by("pk")] == ["hand_participant", None]
