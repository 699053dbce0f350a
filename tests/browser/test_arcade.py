import pytest
from playwright.sync_api import expect

from studyplatform.catalog.services import set_visibility
from tests.support import factories
from tests.support.games import LEFT, WINNING
from tests.support.player import moment, press, serious_findings, sign_in

pytestmark = pytest.mark.browser


def test_a_visitor_plays_leaves_comes_back_and_sees_their_bests(server, new_page):
    version = factories.game_version()
    set_visibility(version.game, "public", actor=None)
    page = new_page()
    page.goto(f"{server.url}/arcade/")
    assert serious_findings(page) == []
    page.get_by_role("link", name=version.title).click()
    page.get_by_role("button", name="Play").click()
    press(page, LEFT, *WINNING[:4])

    page.get_by_role("link", name="Your results").click()
    expect(page.locator("tbody strong")).to_have_text(["4", "–", "–"])
    assert serious_findings(page) == []
    page.get_by_role("button", name="Carry on at level 2").click()
    press(page, *WINNING[4:])
    moment(page, "won").get_by_role("link").click()
    expect(page.locator("tbody strong")).to_have_text(["4", "3", "3"])


def test_staff_preview_a_game_that_is_not_public(server, new_page):
    page = sign_in(new_page(), server)
    page.goto(f"{server.url}/staff/games/{factories.game_version().identifier}/")
    page.get_by_role("button", name="Preview").click()
    press(page, *WINNING[:3])
    expect(page.locator("#level")).to_have_text("Level 2 of 3")
