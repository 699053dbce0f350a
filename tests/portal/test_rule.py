import pytest
from django.test import Client

from studyplatform.privacy.personal_copy import personal_copy
from tests.support import factories, tasks

pytestmark = pytest.mark.usefixtures("db")


def visit(run):
    client = Client()
    client.cookies["study_browser"] = run.cookie
    return client, client.get(f"/s/{run.participant.token}/").url


@pytest.mark.parametrize(
    ("asks_rule", "ending", "step"),
    [(True, "time_limit", "rule"), (True, "fault", "question"), (False, "gave_up", "question")],
)
def test_the_rule_is_asked_for_after_any_ending_but_our_own_fault(asks_rule, ending, step):
    run = tasks.task_run(factories.task_version(), asks_rule=asks_rule)
    assert visit(factories.play(run, [], ending))[1].endswith(f"/{step}/")


def test_the_last_description_is_stored_once_and_is_in_the_personal_copy():
    run = tasks.task_run(factories.task_version(), asks_rule=True, trials=1)
    client, url = visit(tasks.submit(run, tasks.WRONG, rule="</textarea>First"))
    assert "&lt;/textarea&gt;First" in client.post(url, {"run": "stale", "text": "Old"}).text
    too_long = client.post(url, {"run": run.token, "text": "a" * 2001}).text
    assert "a" * 2001 in too_long
    assert "at most 2000" in too_long
    for text in ("Last", "Again"):
        assert client.post(url, {"run": run.token, "text": text}).url.endswith("/question/")
    (game,) = personal_copy(run.participant)["tasks"]
    assert {each["text"] for each in game["your_descriptions"]} == {"</textarea>First", "Last"}
