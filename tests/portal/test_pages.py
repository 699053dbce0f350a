import re

import pytest
from django.apps import apps
from django.conf import settings
from django.core import serializers
from django.test import Client

from studyplatform.results.figures import compute_figures
from studyplatform.studies.models import Cohort, Identifier, Participant
from studyplatform.studies.services.design import set_study_status
from studyplatform.studies.wording import find_giveaways
from tests.support import factories
from tests.support.games import WINNING

pytestmark = pytest.mark.django_db
AGREE = {"choice": "agree", "consent_version": "1"}


def link(study, query=""):
    return f"/join/{study.cohorts.get().token}/{query}"


def everything_stored():
    rows = [row for model in apps.get_models() for row in model.objects.order_by("pk")]
    return serializers.serialize("json", rows)


def agree(client, address):
    client.get(address)
    return client.post(address, AGREE, follow=True)


def client_of(participant):
    client = Client()
    client.cookies["study_browser"] = participant.cookie
    return client


def test_nothing_is_stored_before_consent_or_after_refusing(client):
    address = link(factories.study(id_parameter="pid"), "?pid=abc")
    before = everything_stored()

    assert "I do not agree" in client.get(address).text
    declined = client.post(address, {"choice": "decline"}, follow=True)
    assert find_giveaways(declined.text) == []
    assert "ARC-AGI-3" in client.post(declined.request["PATH_INFO"]).text

    assert Cohort.objects.filter(arrived=1, declined=1).update(arrived=0, declined=0)
    assert everything_stored() == before


def test_consent_is_stored_with_its_version_and_time_and_the_raw_id_only_apart(client):
    study = factories.study(id_parameter="pid")
    assert "How it works" in agree(client, link(study, "?pid=5f3abcde77")).text

    consent = Participant.objects.get().consents.get()
    assert (consent.version.version, bool(consent.given_at)) == (1, True)
    assert Identifier.objects.filter(external_id="5f3abcde77").delete()[0] == 1
    for secret in ("5f3abcde77", client.cookies["study_browser"].value, "127.0.0.1"):
        assert secret not in everything_stored()


def test_agreeing_to_another_version_of_the_text_is_not_consent(client):
    address = link(factories.study())
    client.get(address)
    assert "This text changed" in client.post(address, AGREE | {"consent_version": "0"}).text
    assert not Participant.objects.exists()


@pytest.mark.parametrize(
    "query", ["", "?pid=", "?pid={{%25PROLIFIC_PID%25}}", "?pid=%25SURVEY_CODE%25", "?pid=a%00"]
)
def test_a_link_with_an_unfilled_id_says_so_and_enrols_nobody(client, query):
    client.cookies["study_browser"] = factories.browser_token()
    address = link(factories.study(id_parameter="pid"), query)
    for response in (client.get(address), client.post(address, AGREE)):
        assert (response.status_code, "link is incomplete" in response.text) == (400, True)
    assert not Participant.objects.exists()


def test_without_cookies_the_page_says_why(client):
    assert "needs cookies" in client.post(link(factories.study()), AGREE).text


def test_the_same_person_in_another_browser_is_one_participant_on_the_same_run(client):
    study = factories.study(id_parameter="pid")
    run = factories.played(study, WINNING[:2], end=None, recruiter_id="abc")
    address, before = link(study, "?pid=abc&SESSION_ID=new"), everything_stored()

    assert "Welcome back" in client.get(address).text
    assert everything_stored() == before
    assert f'data-run="{run.token}"' in client.post(address, follow=True).text
    assert (study.participants.count(), study.runs.count()) == (1, 1)


def test_a_closed_study_turns_newcomers_away_and_lets_participants_finish(client):
    study = factories.study()
    participant = factories.participant(study)
    set_study_status(study, "closed", actor=None)

    assert "not taking new participants" in agree(client, link(study)).text
    assert "Game 1 of 1" in client_of(participant).get(link(study), follow=True).text
    assert study.participants.count() == 1


def test_nobody_opens_another_participants_pages():
    study = factories.study()
    run = factories.played(study, [], end=None)
    stranger = factories.participant(study)
    base = f"/s/{run.participant.token}/"
    for client in (Client(), client_of(stranger)):
        for page in ("", "play/", "leave/", "debrief/", f"play/{run.token}/give-up/"):
            assert client.post(base + page).status_code == 403
    mixed = f"/s/{stranger.token}/play/{run.token}/give-up/"
    assert client_of(stranger).post(mixed).status_code == 404
    run.refresh_from_db()
    assert run.ended_at is None


def test_the_debrief_and_code_cannot_be_reached_early():
    study = factories.study()
    participant = factories.played(study, [], end=None).participant
    participant.cookie = factories.browser_token()
    participant.browsers.add(factories.people.register_browser(participant.cookie))
    client = client_of(participant)
    for address in (f"/s/{participant.token}/debrief/", link(study, "declined/")):
        assert find_giveaways(client.post(address, follow=True).text) == []


def test_someone_who_leaves_is_offered_the_debrief_and_is_not_blind_in_the_next_study(client):
    study = factories.study()
    agree(client, link(study))
    base = f"/s/{study.participants.get().token}/"

    offer = client.post(f"{base}leave/", follow=True).text
    assert find_giveaways(offer) == []
    assert f'href="{base}debrief/"' in offer
    debrief = client.get(f"{base}debrief/").text
    assert "ARC-AGI-3" in debrief
    assert "completion code" not in debrief

    following = factories.study()
    agree(client, link(following))
    assert (study.participants.get().blind, following.participants.get().blind) == (True, False)


def test_a_stale_tabs_forms_do_not_touch_the_next_game():
    participant = factories.participant(factories.study(*(factories.game_version() for _ in "ab")))
    client, base = client_of(participant), f"/s/{participant.token}/"
    first = factories.play(factories.run(participant), WINNING)
    client.post(f"{base}question/", {"run": first.token, "played_before": "no"})
    second = factories.play(factories.run(participant), [])

    client.post(f"{base}play/{first.token}/give-up/")
    second.refresh_from_db()
    assert second.ended_at is None

    client.post(f"{base}play/{second.token}/give-up/")
    client.post(f"{base}question/", {"run": first.token, "played_before": "yes"})
    second.refresh_from_db()
    assert (second.end_reason, second.played_before) == ("gave_up", None)


def test_a_stale_practice_button_does_not_start_the_timed_game():
    participant = factories.participant(factories.study(practice_game=factories.game_version()))
    factories.play(factories.run(participant), WINNING)
    page = client_of(participant).post(f"/s/{participant.token}/ready/", {"game": "0"})
    assert ("Game 1 of 1" in page.text, participant.runs.count()) == (True, 1)


def test_declining_in_a_second_tab_after_agreeing_leads_to_the_way_out():
    study = factories.study()
    participant = factories.participant(study)
    page = client_of(participant).post(link(study), {"choice": "decline"}, follow=True).text
    assert "already agreed" in page
    assert f"/s/{participant.token}/leave/" in page


@pytest.mark.parametrize(("actions", "outcome"), [([], "stopped"), (WINNING, "completed")])
def test_leaving_asks_about_the_game_and_costs_the_code_only_if_games_are_left(actions, outcome):
    participant = factories.participant(factories.study())
    run = factories.play(factories.run(participant), actions)
    client, address = client_of(participant), f"/s/{participant.token}/leave/"
    assert ("does not count as completed" in client.get(address).text) == (outcome == "stopped")

    client.post(address, {"played_before": "on"})
    run.refresh_from_db()
    participant.refresh_from_db()
    assert (participant.outcome, run.verdict_reasons) == (outcome, ["self_reported"])


def test_reading_a_debrief_in_mid_study_marks_the_runs_from_then_on():
    study = factories.study(*(factories.game_version() for _ in "ab"))
    participant = factories.participant(study)
    client, base = client_of(participant), f"/s/{participant.token}/"
    before = factories.play(factories.run(participant), WINNING)
    client.post(f"{base}question/", {"run": before.token, "played_before": "no"})

    client.post(link(factories.study(), "declined/"))
    client.post(f"{base}ready/", {"game": "2"})
    after = factories.play(participant.runs.latest("pk"), WINNING)

    before.refresh_from_db()
    assert (before.blind, after.blind) == (True, False)
    assert compute_figures(study).exclusions == {after.token: "rule_not_blind"}


def test_a_problem_report_is_tied_to_the_board_and_bad_ones_say_why():
    participant = factories.participant(factories.study())
    run = factories.play(factories.run(participant), WINNING[:4])
    client, address = client_of(participant), f"/s/{participant.token}/play/{run.token}/report/"

    assert client.post(address, {"text": "Stuck"}).json() == {}
    assert "at most 2000" in client.post(address, {"text": "x" * 2001}).json()["error"]
    assert list(run.reports.values_list("level", "number", "text")) == [(2, 4, "Stuck")]


def test_no_file_that_participants_can_load_gives_the_purpose_away():
    (static,) = settings.STATICFILES_DIRS
    files = [path for path in static.rglob("*") if path.is_file()]
    assert len(files) > 10
    for path in files:
        assert find_giveaways(path.read_text()) == [], path
        assert not re.search(r"\barc\b|https?://(?!www.w3.org)", path.read_text(), re.I), path


def test_errors_are_pages_not_tracebacks():
    client = Client(enforce_csrf_checks=True)
    assert "no such page" in client.get("/join/unknown/").text
    assert "gone stale" in client.post(link(factories.study()), AGREE).text
    assert "STUDYPLATFORM_HOSTS" in client.get("/", HTTP_HOST="other.test").text
