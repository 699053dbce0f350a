import pytest

from tests.support import factories
from tests.support.games import WINNING
from tests.support.staff import client_of, url

pytestmark = pytest.mark.browser

_TOO_LOW = """links => links
  .filter(link => link.checkVisibility() && link.getBoundingClientRect().height < 24)
  .map(link => link.textContent)"""


def test_on_a_phone_every_link_is_high_enough_and_no_page_too_wide(server, new_page):
    study = factories.study()
    run = factories.played(study, WINNING)
    person, page = run.participant, new_page(viewport={"width": 390, "height": 800})
    session = client_of(factories.staff()).session.session_key
    cookies = {"sessionid": session, "study_browser": run.cookie}
    page.context.add_cookies(
        [{"name": k, "value": v, "url": server.url} for k, v in cookies.items()]
    )
    own = ["/", "/arcade/", f"/s/{person.token}/", f"/my-data/{person.rights_token}/"]
    tabs = ("study", "protocol", "cohorts", "monitor", "participants", "runs", "results", "team")
    for address in [*own, url("studies"), *(url(tab, study.slug) for tab in tabs)]:
        assert page.goto(server.url + address).ok
        assert page.eval_on_selector_all("a[href], .link", _TOO_LOW) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, address
