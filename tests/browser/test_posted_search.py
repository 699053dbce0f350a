import pytest
from playwright.sync_api import expect

from tests.support import paying
from tests.support.player import sign_in
from tests.support.staff import url

pytestmark = pytest.mark.browser


def test_back_after_a_posted_search_shows_the_list(server, new_page):
    study = paying.paying_study()
    wanted, other = (paying.finisher(study).pid for _ in range(2))
    page = sign_in(new_page(), server)
    page.goto(server.url + url("payment_people", study.slug))
    page.get_by_role("searchbox").fill(wanted)
    with page.expect_navigation():
        page.get_by_role("button", name="Find").click()
    expect(page.get_by_text(other)).to_have_count(0)

    page.goto(server.url + url("studies"))
    page.go_back()
    expect(page.get_by_text(wanted)).to_be_visible()
