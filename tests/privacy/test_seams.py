"""Where withdrawal, erasure and retention meet time-outs, pay, previews and rehearsals."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from studyplatform.participation.departure import end_early, end_participation
from studyplatform.participation.previews import start_preview
from studyplatform.participation.simulation import simulated_cohort
from studyplatform.payments.accounts import accounts_in
from studyplatform.play.services.provenance import record_played_before
from studyplatform.privacy.erasure import erase
from studyplatform.privacy.personal_copy import personal_copy
from studyplatform.privacy.retention import enforce_retention
from studyplatform.privacy.withdrawal import withdraw
from studyplatform.studies.services.invitations import invite_roster
from tests.support import factories
from tests.support.games import WINNING
from tests.support.paying import arrive, finished_days_ago, finisher, paying_study
from tests.support.traces import tables_holding

pytestmark = pytest.mark.django_db


def remove(participant, *, actor):
    end_participation(participant.study, participant.study.participants.all(), actor=actor)


def previewer(study, browser):
    cohort = start_preview(study, actor=factories.staff())
    return factories.participant(cohort.study, browser)


@pytest.mark.parametrize("ending", [withdraw, erase, remove])
def test_a_later_ending_does_not_restart_the_retention_of_someone_who_timed_out(ending):
    late = finisher(paying_study(consent={"retention_days": 30}), outcome="timed_out")
    finished_days_ago(late, 31)
    ending(late, actor=None)
    enforce_retention()
    assert tables_holding(late.pid) == set()


@pytest.mark.parametrize("right", [withdraw, erase])
@pytest.mark.parametrize(("games", "owed"), [(1, "4.40"), (2, "1.40")])
def test_using_a_right_pays_what_leaving_would_have(right, games, owed):
    study = paying_study(*(factories.game_version() for _ in range(games)), cohort={})
    at_the_question_after_a_game = arrive(study)
    factories.play(factories.run(at_the_question_after_a_game), WINNING)
    right(at_the_question_after_a_game, actor=None)
    assert [account.unpaid for account in accounts_in(study)] == [Decimal(owed)]


def test_erasing_a_preview_does_not_make_its_game_new_again():
    study = factories.study()
    trying = previewer(study, factories.browser_token())
    factories.play(factories.run(trying), WINNING)
    erase(trying, actor=None)
    assert factories.played(study, [], browser=trying.cookie).verdict == "repeat"


def test_a_rehearsal_can_be_erased_in_a_browser_whose_real_data_was():
    real = factories.participant(factories.study())
    erase(real, actor=None)
    study = factories.study()
    erase(factories.participant(study, real.cookie, cohort=simulated_cohort(study)), actor=None)
    assert not study.participants.exists()
    assert real.study.erasures.get().person == real.person


def test_a_rehearsal_does_not_keep_a_closed_studys_roster():
    study = paying_study(cohort={"kind": "invitations"})
    invite_roster(study.cohorts.get(), ["never-came"], actor=None)
    end_early(factories.participant(study, cohort=simulated_cohort(study)), "stopped")
    study.status, study.created_at = "closed", study.created_at - timedelta(days=91)
    study.save()
    enforce_retention()
    assert tables_holding("never-came") == set()


def test_a_personal_copy_needs_no_query_per_game():
    def queries_for(games):
        player = arrive(paying_study(*(factories.game_version() for _ in range(games))))
        for _ in range(games):
            run = factories.play(factories.run(player), WINNING[:1], "gave_up")
            record_played_before(run, False)
        end_early(player, "stopped")
        with CaptureQueriesContext(connection) as queries:
            assert [len(game["inputs"]) for game in personal_copy(player)["games"]] == [1] * games
        return len(queries)

    assert queries_for(1) == queries_for(3)
