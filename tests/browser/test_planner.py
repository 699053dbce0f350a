"""Planning a draft, as its researcher."""

import pytest
from playwright.sync_api import expect

from studyplatform.studies.models import Study
from tests.support import factories
from tests.support.player import serious_findings, sign_in

pytestmark = pytest.mark.browser


def test_terms_outlast_a_change_of_goal_until_they_are_cleared(server, new_page):
    games = {"pool": [factories.bundled_version(name).identifier for name in ("kelm", "orvi")]}
    draft = {"games": games, "pay": {"base": "10", "expected_minutes": 60}}
    study = Study.objects.create(slug=factories.unique("draft"), title="A draft", draft=draft)
    page = sign_in(new_page(), server)
    page.goto(f"{server.url}/staff/studies/{study.slug}/")
    page.get_by_role("link", name="Open the planner").click()
    page.get_by_label("Fee").fill("0")
    page.get_by_label("Leave early").fill("0")
    page.get_by_role("button", name="Plan with these").click()
    page.get_by_role("link", name="Budget").click()
    people = page.locator(".figures dd").first
    expect(people).to_have_text("100")
    assert serious_findings(page) == []
    page.get_by_role("link", name="Clear them").click()
    expect(people).to_have_text("83")
