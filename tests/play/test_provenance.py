from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import IntegrityError, connection, transaction

from studyplatform.play.models import Exposure, Run
from studyplatform.play.services import log, provenance, runs
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people
from tests.support import factories
from tests.support.games import RIGHT


def verdict(run):
    run.refresh_from_db()
    return run.verdict, run.verdict_reasons


def at_once(*calls):
    start = Barrier(len(calls))

    def call_on_own_connection(call):
        start.wait()
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(call_on_own_connection, calls))


def test_exposure_is_stored_before_any_frame_exists_with_all_that_identifies_the_run(db):
    version = factories.game_version()
    run = factories.run(factories.participant(factories.study(version, seed=4)))

    assert not run.actions.exists()
    assert Exposure.objects.filter(person=run.person, game_name=version.game.name).exists()
    assert verdict(run) == ("first", ["no_exposure"])
    assert (run.game_identifier, run.content_hash) == (version.identifier, version.content_hash)
    assert (run.seed, run.protocol.version, run.consent.version.version) == (4, 1, 1)
    assert run.engine_version.startswith("arcengine 0.")


def test_another_version_in_another_study_and_browser_is_a_repeat(db):
    studies = [
        factories.study(factories.game_version(name="same"), id_parameter="pid") for _ in range(2)
    ]
    first = factories.played(studies[0], [], recruiter_id="Abc123")
    second = factories.played(studies[1], [], recruiter_id=" abc123 ")
    assert verdict(first) == ("first", ["no_exposure"])
    assert verdict(second) == ("repeat", ["exposed"])


def test_a_second_identity_in_one_browser_is_doubtful_and_the_first_is_not(db):
    study, browser = factories.study(id_parameter="pid"), factories.browser_token()
    first = factories.played(study, [], browser=browser, recruiter_id="one")
    second = factories.played(study, [], browser=browser, recruiter_id="two")
    factories.participant(study, browser, "one")
    assert verdict(second) == ("doubtful", ["browser_shared"])
    assert verdict(first) == ("first", ["no_exposure"])


def test_a_browser_that_turns_up_later_downgrades_the_run_and_the_history_is_kept(db):
    study, shared = factories.study(id_parameter="pid"), factories.browser_token()
    factories.played(study, [], browser=shared, recruiter_id="earlier")
    run = factories.played(study, [], recruiter_id="later")
    assert verdict(run)[0] == "first"

    factories.participant(study, shared, "later")

    assert verdict(run) == ("doubtful", ["browser_shared"])
    assert [entry.verdict for entry in run.verdict_history.all()] == ["first", "doubtful"]


def test_a_browser_in_which_a_run_was_only_resumed_has_seen_the_game(db):
    study, second_browser = factories.study(id_parameter="pid"), factories.browser_token()
    run = factories.played(study, [], end=None, recruiter_id="one")
    factories.participant(study, second_browser, "one")
    runs.hold_run(run.pk, people.register_browser(second_browser), "othertab", take_over=True)

    newcomer = factories.played(study, [], browser=second_browser, recruiter_id="two")
    assert verdict(newcomer) == ("doubtful", ["browser_shared"])


def test_saying_that_they_had_played_it_makes_a_run_doubtful_for_good(db):
    run = factories.played(factories.study(), [])
    provenance.record_played_before(run, True)
    provenance.record_played_before(run, False)
    assert verdict(run) == ("doubtful", ["self_reported"])
    assert run.played_before is True


@pytest.mark.parametrize("plays_on", [True, False])
@pytest.mark.parametrize("reason", ["parallel_run", "browser_shared", "browser_anonymous"])
def test_seeing_the_game_elsewhere_during_a_run_taints_it_only_if_play_goes_on(
    db, reason, plays_on
):
    version = factories.game_version()
    study, other_study = (factories.study(version, id_parameter="pid") for _ in range(2))
    run = factories.played(study, [], end=None, recruiter_id="me")
    if reason == "browser_anonymous":
        runs.start_anonymous_run(run.browser, version, "arcade")
    else:
        who = "me" if reason == "parallel_run" else "another"
        factories.played(other_study, [], browser=run.cookie, recruiter_id=who)
    if plays_on:
        log.append(factories.entries(run, [RIGHT])[1:])
    runs.end_run(run.pk, "abandoned")

    expected = ("doubtful", [reason]) if plays_on else ("first", ["no_exposure"])
    assert verdict(run) == expected
    factories.participant(factories.study(id_parameter="pid"), run.cookie, "me")
    assert verdict(run) == expected


def test_the_database_itself_refuses_a_second_first_run(db):
    version, browser = factories.game_version(), factories.browser_token()
    _, repeat = (factories.played(factories.study(version), [], browser=browser) for _ in range(2))
    with pytest.raises(IntegrityError), transaction.atomic():
        Run.objects.filter(pk=repeat.pk).update(verdict="first")


def test_of_six_racing_runs_one_alone_is_ever_judged_first(committed):
    version, person = factories.game_version(), factories.unique("id")
    participants = [
        factories.participant(factories.study(version, id_parameter="pid"), recruiter_id=person)
        for _ in range(6)
    ]
    started = at_once(*(lambda p=p: factories.run(p) for p in participants))
    opening_verdicts = sorted(run.verdict_history.first().verdict for run in started)
    assert opening_verdicts == ["first"] + ["repeat"] * 5


def test_racing_consents_and_starts_make_one_participant_and_one_run(committed):
    study, browser = factories.study(), factories.browser_token()
    started = at_once(*[lambda: factories.run(factories.participant(study, browser))] * 6)
    assert len({run.pk for run in started}) == study.runs.count() == 1
    assert Participant.objects.get(study=study).consents.count() == 1
