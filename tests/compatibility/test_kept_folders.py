"""Each zip here is a data folder of a release, made by `keep.py`. Every later one must open it."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests

from tests.support.api import Caller, ok
from tests.support.datasets import rows_of
from tests.support.games import RIGHT
from tests.support.installation import Installation
from tests.support.sockets import Tab

KEPT = sorted(Path(__file__).parent.glob("*.zip"))

pytestmark = pytest.mark.slow


def test_there_is_a_kept_folder():
    assert KEPT


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.stem)
def test_it_migrates_exports_the_same_and_goes_on(kept, tmp_path):
    shutil.unpack_archive(kept, tmp_path)
    said = json.loads((tmp_path / "said.json").read_text())
    site = Installation(tmp_path / "home", DATABASE_URL="", REDIS_URL="")

    site.run("export", said["study"], "--out", tmp_path / "again")
    assert_same_tables(tmp_path / "dataset", tmp_path / "again")
    site.run("verify", said["study"])
    site.run("verify", tmp_path / "dataset")

    with site.web_process() as url:
        card = said["scorecard"]
        answer = ok(Caller(url, card["key"]).get(f"scorecard/{card['id']}"))
        assert card["answer"].items() <= answer.items()
        assert bonus_file(url, said["staff"], said["bonuses"]) == said["bonuses"]["file"]
        returning = said["returning"]
        assert page_of_returning(url, returning["link"]).startswith(returning["page"])
        assert_run_goes_on(url, SimpleNamespace(**said["unfinished"]))


def assert_same_tables(then, now):
    """A later release may add tables and columns."""
    tables = [path.stem for path in then.glob("*.csv")]
    assert {"runs", "actions", "baselines"} <= set(tables)
    for table in tables:
        old, new = rows_of(then, table), rows_of(now, table)
        same_columns = [{name: row[name] for name in old[0]} for row in new] if old else new
        assert same_columns == old, table


def browser():
    session = requests.Session()
    session.trust_env = False
    return session


def submit(session, page, target, **fields):
    session.get(page).raise_for_status()
    answer = session.post(target, {"csrfmiddlewaretoken": session.cookies["csrftoken"], **fields})
    answer.raise_for_status()
    return answer


def bonus_file(url, staff, bonuses):
    session, sign_in = browser(), url + staff["page"]
    submit(session, sign_in, sign_in, username=staff["username"], password=staff["password"])
    return submit(session, url + bonuses["page"], url + bonuses["download"]).text


def page_of_returning(url, link):
    """A recruiter's id finds its participant only through the identity key."""
    return urlsplit(submit(browser(), url + link, url + link).url).path


def assert_run_goes_on(url, run):
    with Tab(SimpleNamespace(url=url, port=urlsplit(url).port), run) as tab:
        assert tab.first["n"] == run.actions
        assert tab.play([RIGHT] * (9 - run.actions))["state"] == "WIN"
