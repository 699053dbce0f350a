"""A kind that lives in tests/third_kind needs only a line in INSTALLED_APPS."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from yarl import URL

from studyplatform.bots.page import Page
from tests.support.installation import eventually
from tests.support.sockets import Tab

pytestmark = pytest.mark.slow

STUDY = """
slug = "dials"
[dials]
marks = [4, 5]
per_person = 1
bonus = 0.25
[[cohorts]]
name = "Main"
"""


@pytest.fixture
def site(installation):
    installation.environment |= {
        "DJANGO_SETTINGS_MODULE": "tests.third_kind.settings",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    return installation.migrate()


class Visitor:
    def __init__(self, address):
        self.session = requests.Session()
        self.session.trust_env = False
        self.open(address)

    def open(self, address):
        return self._show(self.session.get(address))

    def send(self, **fields):
        return self._show(self.session.post(str(self.page.url), self.page.forms[0].hidden | fields))

    def _show(self, response):
        assert response.status_code == 200
        self.page = Page(URL(response.url), response.text)
        return " ".join(response.text.split())


def turn_until_won(server, visitor):
    run = SimpleNamespace(token=visitor.page.run_token)
    with Tab(server, run, cookie=visitor.session.cookies["study_browser"]) as tab:

        def turn(by):
            tab.socket.send(json.dumps({"type": "turn", "n": tab.n + 1, "by": by}))
            return tab.reply()

        assert turn(7)["code"] == "malformed"
        assert tab.act(1)["code"] == "unavailable"
        while (answer := turn(1))["state"] != "WIN":
            assert answer["frames"] == [bytes([tab.n])]
        return tab.n


def take_part(site, server):
    """From consent to completion. Returns the number of turns that it took."""
    ((link,),) = site.query("SELECT token FROM studies_cohort")
    visitor = Visitor(f"{server.url}/join/{link}/")
    assert "0.25 USD for each mark that you find." in visitor.page.html
    assert "1 dial</strong> to turn" in visitor.send(choice="agree")
    assert "Puzzle 1 of 1" in visitor.send()
    assert "Dial 1 of 1" in visitor.send()
    turns = turn_until_won(server, visitor)
    assert "Had you seen that puzzle before?" in visitor.open(str(visitor.page.url))
    visitor.send(played_before="no")
    assert visitor.page.step == "finished"
    return turns


def test_it_goes_through_a_whole_study(site, tmp_path):
    file = tmp_path / "dials.toml"
    file.write_text(STUDY.replace("marks", "mark"))
    assert "Did you mean marks?" in site.run("load_study", file, succeeds=False).stderr
    file.write_text(STUDY)
    site.run("load_study", file, "--open")
    file.write_text(site.run("dump_study", "dials").stdout)
    site.run("load_study", file, "--open")
    assert site.query("SELECT version FROM studies_protocol") == [(1,)]

    with site.serve() as server:
        turns = take_part(site, server)
        eventually(lambda: site.query("SELECT id FROM play_run WHERE replay = 'matched'"))
        assert "Traceback" not in server.output
    stored = site.query("SELECT kind, game_name, verdict, end_reason, action_count FROM play_run")
    assert stored == [("dial", f"dial{turns}", "first", "won", turns)]
