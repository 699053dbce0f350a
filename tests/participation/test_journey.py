from collections import Counter

import pytest

from studyplatform.participation import journey, places
from studyplatform.participation.places import Step
from studyplatform.play.services import provenance, runs
from tests.support import factories
from tests.support.games import WINNING
from tests.support.sockets import level_counts

pytestmark = pytest.mark.django_db


def test_games_are_spread_evenly_counting_runs_in_progress():
    study = factories.study(*(factories.game_version() for _ in range(3)), games_per_person=1)
    assigned = Counter(factories.run(factories.participant(study)).game_name for _ in range(9))
    assert list(assigned.values()) == [3, 3, 3]


def test_a_game_that_the_person_or_their_browser_has_seen_comes_last():
    by_person, by_browser, fresh = (factories.game_version() for _ in range(3))
    browser = factories.browser_token()
    factories.played(factories.study(by_person, id_parameter="pid"), [], recruiter_id="me")
    factories.played(factories.study(by_browser), [], browser=browser)
    study = factories.study(by_person, by_browser, fresh, id_parameter="pid")
    participant = factories.participant(study, browser, "me")

    order = []
    for _ in range(3):
        run = factories.play(factories.run(participant), [], end="gave_up")
        provenance.record_played_before(run, False)
        order.append((run.game_version, run.verdict))
    assert order == [(fresh, "first"), (by_browser, "doubtful"), (by_person, "repeat")]


def test_practice_has_no_limits_and_no_question():
    study = factories.study(practice_game=factories.game_version(), action_cap=2)
    participant = factories.participant(study)
    practice = factories.play(factories.run(participant), WINNING)
    assert (practice.purpose, practice.deadline, practice.end_reason) == ("practice", None, "won")
    assert places.locate(participant).step == Step.READY


def test_a_game_that_never_showed_a_frame_is_not_asked_about():
    participant = factories.participant(factories.study())
    runs.end_run(factories.run(participant).pk, "fault")
    assert journey.advance(participant).step == Step.FINISHED
    assert participant.completion_code


def test_completing_in_two_tabs_gives_one_code_and_leaving_cannot_undo_it():
    run = factories.played(factories.study(), WINNING)
    provenance.record_played_before(run, False)
    one, two = (type(run.participant).objects.get(pk=run.participant_id) for _ in range(2))
    journey.advance(one)
    journey.stop(two)
    journey.advance(two)
    assert (two.outcome, two.completion_code) == ("completed", one.completion_code)
    assert len(one.completion_code) == 8


def test_leaving_ends_the_run_and_the_consent_and_keeps_completed_levels():
    run = factories.played(factories.study(), WINNING[:4], end=None)
    journey.stop(run.participant)
    run.refresh_from_db()
    assert (run.end_reason, level_counts(run)) == ("stopped", [(1, 3, True), (2, 1, False)])
    assert run.consent.ended_at
    assert (run.participant.outcome, run.participant.completion_code) == ("stopped", "")
