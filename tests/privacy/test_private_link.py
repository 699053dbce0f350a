import csv
import io
import logging

import pytest
from django.apps import apps
from django.db.models import GenericIPAddressField
from django.test import Client
from django.urls import reverse

from studyplatform.datasets.exports.tables import all_tables
from studyplatform.participation.departure import end_early
from studyplatform.studies.models import Participant
from tests.support import factories
from tests.support.games import WINNING
from tests.support.paying import arrive, finisher, paying_study, prolific_id
from tests.support.traces import tables_holding

pytestmark = pytest.mark.django_db
PAGES = ("", "_download", "_withdraw", "_erase")


def visit(participant, page="", **form):
    """From a new browser each time, with no cookie."""
    client = Client(enforce_csrf_checks=True)
    address = reverse(f"portal:my_data{page}", args=[participant.rights_token])
    return client.post(address, form, follow=True) if form else client.get(address)


@pytest.mark.parametrize("outcome", ["", "timed_out"])
def test_it_gives_nothing_away_to_someone_who_may_play_on(outcome):
    game = factories.game_version()
    playing = arrive(paying_study(game))
    run = factories.play(factories.run(playing), WINNING[:4])
    if outcome:
        end_early(playing, outcome)
    for page in PAGES:
        response = visit(playing, page)
        assert response.status_code == 200
        assert "no-store" in response["Cache-Control"]
        assert response["Referrer-Policy"] == "no-referrer"
        for secret in ("Secret title", game.game.name, run.token, playing.token, "ACTION"):
            assert secret not in response.text
        for word in ("verdict", '"actions"', "baseline", "efficien"):
            assert word not in response.text
    visit(playing, "_release", allows_release="yes")
    assert Participant.objects.get(pk=playing.pk).allows_release is None


@pytest.mark.parametrize(
    ("visibility", "is_named", "move"),
    [("public", True, "ACTION4"), ("study_only", False, "ACTION4"), ("held_out", False, None)],
)
def test_the_copy_holds_their_play_but_no_secret_game(visibility, is_named, move):
    version = factories.game_version()
    version.game.visibility = visibility
    version.game.save()
    done = finisher(paying_study(version))
    response = visit(done, "_download")
    (game,) = response.json()["games"]
    assert [each.get("move") for each in game["inputs"]] == [move] * 9
    assert (version.game.name in response.text) == is_named
    assert response.json()["you"]["id"] == done.pid
    assert response.json()["payment"][0]["bonus"] == "1.40"


def test_they_change_their_mind_withdraw_and_erase():
    done = finisher(paying_study())
    assert "You allow it" in visit(done, "_release", allows_release="yes").text
    assert "You have withdrawn" in visit(done, "_withdraw", go="on").text
    visit(done, "_release", allows_release="yes")
    done.refresh_from_db()
    assert (done.outcome, bool(done.withdrawn_at), done.allows_release) == (
        "completed",
        True,
        False,
    )

    assert "Nothing has been erased" in visit(done, "_erase", go="on").text
    assert done.completion_code in visit(done, "_erase", understood="on").text
    assert [visit(done, page).status_code for page in PAGES] == [404] * 4


def test_researchers_files_hold_answers_as_text_and_nothing_that_names_anyone():
    questions = [
        {"key": "how", "when": "after_game", "kind": "text", "text": "How?"},
        {"key": "mood", "when": "end", "kind": "number", "text": "Mood?"},
    ]
    study = paying_study(questions=questions)
    done = finisher(study)
    for stage, key, value in [("after_game", "how", '=1+1,"\r=2'), ("end", "mood", -3)]:
        done.answers.create(protocol=done.protocol, stage=stage, key=key, value=value)
    texts = {name: "".join(table.csv(study)) for name, table in all_tables().items()}

    answers = csv.DictReader(io.StringIO(texts["answers"], newline=""))
    assert [(row["question"], row["run"], row["answer"]) for row in answers] == [
        ("How?", done.runs.get().token, "'=1+1,\"\r=2"),
        ("Mood?", "", "-3"),
    ]
    (run,) = csv.DictReader(io.StringIO(texts["runs"]))
    assert (run["cohort_kind"], run["outcome"], run["position"]) == ("prolific", "completed", "1")
    secrets = [done.pid, done.submission, done.completion_code, "CDONE1", done.person.key_hash]
    secrets += [done.token, done.rights_token, done.cohort.token, done.cookie]
    assert [secret for secret in secrets if secret in "".join(texts.values())] == []


def test_no_table_or_log_holds_an_ip_address(caplog):
    caplog.set_level(logging.INFO)
    study = paying_study()
    address, forwarded = "203.0.113.77", "198.51.100.88"
    visitor = Client(REMOTE_ADDR=address, headers={"X-Forwarded-For": forwarded})
    link = reverse("portal:join", args=[study.cohorts.get().token])
    link += f"?PROLIFIC_PID={prolific_id()}&SESSION_ID={prolific_id()}"
    visitor.get(link)
    visitor.post(link, {"choice": "agree", "consent_version": "1"}, follow=True)
    visitor.get(reverse("portal:my_data", args=[study.participants.get().rights_token]))
    visitor.get("/nowhere/")
    visitor.post(reverse("console:login"), {"username": "nobody", "password": "wrong"})

    assert tables_holding(address, forwarded) == set()
    assert address not in caplog.text
    assert forwarded not in caplog.text
    fields = [field for model in apps.get_models() for field in model._meta.fields]
    assert not [field for field in fields if isinstance(field, GenericIPAddressField)]
