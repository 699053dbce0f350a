"""No ending sends someone to Prolific by a way that costs them pay, or the study their runs."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.urls import reverse

from studyplatform.participation import journey, quotas
from studyplatform.participation.departure import end_participation
from studyplatform.payments.accounts import accounts_of
from studyplatform.studies.exits import exit_of
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people
from studyplatform.studies.spec.cohort import CohortSpec
from tests.support import factories
from tests.support.games import WINNING
from tests.support.journeys import QUESTIONS, Tab
from tests.support.paying import arrive, paying_study, prolific_id

pytestmark = pytest.mark.django_db


def time_out(participant):
    """Everything that they did is moved three hours back, and the scheduled job runs."""
    earlier = timedelta(hours=3)
    moved = {name: F(name) - earlier for name in ("joined_at", "last_seen_at")}
    Participant.objects.filter(pk=participant.pk).update(**moved)
    for run in participant.runs.all():
        run.actions.update(received_at=F("received_at") - earlier)
    participant.runs.update(ended_at=F("ended_at") - earlier)
    quotas.free_abandoned_seats()


def remove(participant):
    end_participation(participant.study, Participant.objects.filter(pk=participant.pk), actor=None)


ENDINGS = {"stopped": journey.stop, "timed_out": time_out, "removed": remove}
OWN_CODES = {"stopped": "CLEFT1", "timed_out": "CIDLE1", "removed": "CSTAFF1"}
DEFAULT_CODES = {"stopped": "LEFTEARLY", "timed_out": "TIMEDOUT", "removed": "ENDEDBYTEAM"}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("entered", "codes"), [({}, DEFAULT_CODES), (OWN_CODES, OWN_CODES)])
def test_each_early_ending_has_its_own_code_and_keeps_its_bonus(ending, entered, codes):
    study = paying_study(cohort={"kind": "prolific", "exits": {"completed": "CDONE1"} | entered})
    participant = arrive(study)
    factories.play(factories.run(participant), WINNING[:7])
    ENDINGS[ending](participant)

    page = Tab.of(participant).text
    assert f'complete?cc={codes[ending]}"' in page
    assert "return your submission" not in page
    assert "You keep the 0.20 GBP" in page
    assert "we keep your records" in page


def test_declining_an_amendment_leaves_by_the_code_for_leaving_early():
    exits = {"completed": "CDONE1", "no_consent": "CNO1"}
    participant = arrive(paying_study(cohort={"kind": "prolific", "exits": exits}))
    people.finish(participant, "no_consent")
    assert exit_of(participant).code == "LEFTEARLY"


def test_an_early_ending_cannot_share_the_code_of_one_that_withdraws():
    with pytest.raises(ValueError, match="Another ending has this code"):
        CohortSpec(name="P", kind="prolific", exits={"screened_out": "C1", "stopped": "c1"})
    CohortSpec(name="P", kind="prolific", exits={"stopped": "C1", "timed_out": "C1"})


@pytest.mark.parametrize("ending", ENDINGS)
def test_any_ending_at_the_last_questionnaire_is_a_completion(ending):
    study = paying_study(questions=QUESTIONS[-1:])
    participant = arrive(study)
    assert Tab.of(participant).win(study).answer().step == "questionnaire"
    ENDINGS[ending](participant)

    participant.refresh_from_db()
    assert participant.outcome == "completed"
    assert participant.finished_at - participant.joined_at < timedelta(hours=1)
    assert str(accounts_of(participant)[0].earned.total) == "4.40"
    assert "complete?cc=CDONE1" in Tab.of(participant).text


@pytest.mark.parametrize("end", ["abandoned", "time_limit"])
def test_walking_away_in_the_last_game_is_no_completion(end):
    participant = arrive(paying_study())
    Participant.objects.update(last_seen_at=F("last_seen_at") - timedelta(minutes=30))
    factories.play(factories.run(participant), WINNING[:7], end)
    time_out(participant)
    participant.refresh_from_db()
    assert (participant.outcome, accounts_of(participant)[0].earned.base) == ("timed_out", 0)


@pytest.mark.parametrize("has_finished", [False, True])
def test_refusing_in_a_browser_that_someone_else_used_has_its_exit(has_finished):
    study = paying_study(cohort={"kind": "prolific", "exits": {"no_consent": "CNO1"}})
    first = arrive(study)
    if has_finished:
        journey.stop(first)
    link = f"/join/{first.cohort.token}/?PROLIFIC_PID="
    tab = Tab.of(first).open(link + prolific_id()).send(choice="decline")
    assert "complete?cc=CNO1" in tab.text
    assert first.token not in tab.text
    assert ("What was this study about" in tab.text) == has_finished  # or it would unblind them

    own = tab.open(link.replace("/?", "/declined/?") + first.pid).text
    assert "CNO1" not in own
    assert ("LEFTEARLY" if has_finished else "already agreed") in own


def test_the_editor_names_each_codes_action(staff_client):
    study = paying_study()
    editor = reverse("console:edit_cohort", args=[study.slug, study.cohorts.get().pk])
    page = staff_client.get(editor).text
    assert page.count("Action on Prolific:") == len(CohortSpec(name="P").exits.model_dump())
    assert "after 21 days" in page
    assert "LEFTEARLY" in staff_client.get(reverse("console:cohorts", args=[study.slug])).text
