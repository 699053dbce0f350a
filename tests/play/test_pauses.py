"""A proctor's pause, the soft limit, hidden time and erasure, without a server."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from studyplatform.play.models import BrowserExposure, Heartbeat, LoggedAction, Pause, Run
from studyplatform.play.refusals import Refusal
from studyplatform.play.services import clock, links, pauses, runs
from studyplatform.play.services.erasure import erase_runs
from studyplatform.play.services.log import Stored, append
from tests.support import factories
from tests.support.games import RIGHT
from tests.support.sockets import logged

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)
MOMENTS = "created_at started_at deadline soft_deadline abandon_at held_since paused_until"


def new_run():
    study = factories.specified_study(games={"soft_minutes": 5, "hard_minutes": 10})
    return factories.run(factories.participant(study))


def opened():
    return factories.play(new_run(), [])


def let_pass(run, minutes):
    earlier = {moment: F(moment) - minutes * MINUTE for moment in MOMENTS.split()}
    Run.objects.filter(pk=run.pk).update(**earlier)
    run.pauses.update(began_at=F("began_at") - minutes * MINUTE)


def minutes_left(run):
    run.refresh_from_db()
    moments = (run.soft_deadline, run.deadline, run.abandon_at)
    return [round((moment - timezone.now()) / MINUTE) for moment in moments]


def recorded(run):
    return [(pause.cause, round(pause.length / MINUTE)) for pause in run.pauses.order_by("pk")]


def test_the_commit_refuses_an_action_during_a_pause_and_takes_it_once_afterwards():
    run = opened()
    entry = factories.entries(run, [RIGHT])[1]
    pauses.pause_run(run.pk)
    assert append([entry]) == [Refusal.PAUSED]
    pauses.resume_run(run.pk)
    assert isinstance(append([entry])[0], Stored)
    assert logged(run) == [RIGHT]


def test_a_pause_longer_than_every_limit_ends_nothing_and_costs_nothing():
    run = opened()
    let_pass(run, 2)
    pauses.pause_run(run.pk)
    let_pass(run, 200)
    pauses.pause_run(run.pk)  # pressed twice
    clock.beat()
    clock.end_overdue_runs()
    clock.end_if_out_of_time(run.pk, timezone.now())
    for _ in range(2):
        pauses.resume_run(run.pk)

    assert (minutes_left(run), run.ended_at) == ([3, 8, 118], None)
    assert recorded(run) == [(Pause.Cause.PROCTOR, 200)]


@pytest.mark.parametrize("outage_began", [1, 8], ids=["during the pause", "before it"])
def test_an_outage_that_overlaps_a_pause_is_given_back_once(outage_began):
    run = opened()
    let_pass(run, 4)
    pauses.pause_run(run.pk)
    let_pass(run, 6)
    Heartbeat.objects.update_or_create(
        pk=1, defaults={"at": timezone.now() - outage_began * MINUTE}
    )
    clock.beat()
    pauses.resume_run(run.pk)
    assert minutes_left(run)[1] == max(6, outage_began)


def test_a_run_that_opens_during_a_pause_keeps_all_its_time():
    run = new_run()
    pauses.pause_run(run.pk)
    let_pass(run, 3)
    factories.play(run, [])
    let_pass(run, 4)
    pauses.resume_run(run.pk)
    assert minutes_left(run)[:2] == [5, 10]


def test_a_run_that_ends_during_a_pause_records_it():
    run = opened()
    pauses.pause_run(run.pk)
    let_pass(run, 4)
    runs.end_run(run.pk, "stopped")
    run.refresh_from_db()
    assert (run.held_since, recorded(run)) == (None, [(Pause.Cause.PROCTOR, 4)])


def test_the_soft_limit_ends_nothing():
    run = opened()
    let_pass(run, 8)
    clock.beat()
    clock.end_overdue_runs()
    assert isinstance(append([factories.entries(run, [RIGHT])[1]])[0], Stored)


def test_hidden_time_adds_up_but_never_to_more_than_was_played():
    def hidden(more, spell, tab=factories.TAB):
        runs.note_hidden(run.pk, tab, more * MINUTE, spell * MINUTE)
        run.refresh_from_db()
        return round(run.hidden_for / MINUTE), round(run.longest_hidden / MINUTE)

    run = opened()
    let_pass(run, 6)
    pauses.pause_run(run.pk)
    let_pass(run, 30)
    pauses.resume_run(run.pk)

    assert hidden(2, 2) == (2, 2)
    assert hidden(1, 1) == (3, 2)
    assert hidden(1, 1, tab="anothertab") == (3, 2)
    assert hidden(500, 500) == (6, 6)


def test_all_who_were_heard_at_once_are_noted_in_one_query(django_assert_num_queries):
    *heard, away = [opened() for _ in range(3)]
    later = timezone.now() + MINUTE
    with django_assert_num_queries(1 + 2):  # and a savepoint's two
        links.note_heard({run.pk: later for run in heard})
    links.note_heard({heard[0].pk: later - MINUTE})  # from a process with older news
    silent = Run.objects.filter(connected_at__lt=later - MINUTE / 2)
    assert list(silent.filter(pk__in=[run.pk for run in (*heard, away)])) == [away]


def test_erasure_takes_one_participants_runs_and_leaves_what_others_rest_on():
    study, browser = factories.study(), factories.browser_token()
    erased = factories.played(study, [RIGHT], browser=browser)
    elsewhere = factories.played(factories.study(), [RIGHT], browser=browser)
    neighbour = factories.played(study, [RIGHT])

    erase_runs(erased.participant)

    assert list(study.runs.all()) == [neighbour]
    assert not LoggedAction.objects.filter(run_id=erased.pk).exists()
    shown = BrowserExposure.objects.filter(person=erased.person)
    assert [exposure.game_name for exposure in shown] == [elsewhere.game_name]
    assert erased.person.exposures.count() == 2
