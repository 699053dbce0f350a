import json

import pytest
from playwright.sync_api import expect

from studyplatform.agents.models import Scorecard
from studyplatform.catalog.models import Game
from tests.support.contest import Contest
from tests.support.player import serious_findings

pytestmark = pytest.mark.browser


@pytest.fixture
def contest(committed):
    """Other tests share this database, and expect nothing to be public."""
    made = Contest()
    yield made
    Scorecard.objects.update(published=False)
    Game.objects.filter(pk=made.public.game_id).update(visibility="study_only")


def test_a_visitor_compares_two_cards_from_the_leaderboard(server, contest, new_page):
    cards = [contest.card(3, 3, 3), contest.card(20)]
    Scorecard.objects.filter(pk__in=[card.pk for card in cards]).update(published=True)
    page = new_page()
    page.goto(f"{server.url}/scores/")
    expect(page.locator(".score-bar circle")).to_have_count(2)
    assert serious_findings(page) == []
    page.get_by_role("link", name=f"Compare {cards[1].key.name}").click()
    expect(page.locator(".verdict").first).to_contain_text("B is ahead of A")
    assert serious_findings(page) == []


def test_a_visitor_goes_from_the_leaderboard_to_the_reasoning(server, contest, new_page):
    card = contest.card(4, 5, reasoning=json.dumps(json.dumps({"plan": "<b>go right"})))
    Scorecard.objects.filter(pk=card.pk).update(published=True)
    page = new_page()
    page.goto(f"{server.url}/scores/")
    page.get_by_role("link", name=card.key.name).click()
    page.get_by_role("link", name=contest.public.identifier, exact=True).click()
    expect(page.locator(".chart .runs > g")).to_have_count(1)
    assert serious_findings(page) == []
    page.get_by_text("choose from the list").click()
    page.get_by_role("link", name=contest.people[0].token[:8]).click()
    reasoning = page.locator("[data-part=reasoning]")
    expect(reasoning).to_have_text("None was sent.")
    page.keyboard.press("ArrowRight")
    expect(reasoning.locator("dd")).to_have_text("<b>go right")
    expect(page.locator(".pane")).to_have_count(2)
