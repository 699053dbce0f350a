from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from studyplatform.play.models import Heartbeat, Pause, Run
from studyplatform.play.services import arrivals, clock, links, pauses
from studyplatform.play.tasks import end_overdue_runs
from tests.support import factories
from tests.support.games import WINNING
from tests.support.sockets import level_counts

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)


def begun(minutes_ago, time_limit=10 * MINUTE):
    run = factories.played(factories.study(time_limit=time_limit), WINNING[:4], end=None)
    moments = ("created_at", "started_at", "deadline", "abandon_at")
    Run.objects.filter(pk=run.pk).update(**{at: F(at) - minutes_ago * MINUTE for at in moments})
    run.actions.update(received_at=F("received_at") - minutes_ago * MINUTE)
    run.refresh_from_db()
    return run


def last_beat(minutes_ago):
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now() - minutes_ago * MINUTE})


def minutes_left(run):
    run.refresh_from_db()
    return round((run.deadline - timezone.now()) / MINUTE)


def test_an_outage_is_recorded_once_and_not_charged():
    run = begun(minutes_ago=64)
    last_beat(minutes_ago=60)

    end_overdue_runs()  # the job worker may be back before the web server
    clock.end_if_out_of_time(run.pk, timezone.now())
    clock.beat()

    assert (minutes_left(run), run.ended_at) == (6, None)
    assert [pause.cause for pause in run.pauses.all()] == [Pause.Cause.OUTAGE]


def test_an_outage_takes_the_same_queries_however_many_runs_it_stops(django_assert_num_queries):
    runs, now = [begun(minutes_ago=8) for _ in range(4)], timezone.now()
    with django_assert_num_queries(5):
        pauses.give_back_outage(now - 3 * MINUTE, now)
    for run in runs:
        abandon_at = run.abandon_at
        assert minutes_left(run) == 2 + 3
        assert (run.abandon_at - abandon_at, run.paused_until) == (3 * MINUTE, now)
        assert (run.pauses.get().length, run.soft_deadline) == (3 * MINUTE, None)


def test_an_outage_gives_back_only_the_part_for_which_a_clock_ran():
    late, waited, held = begun(minutes_ago=1), begun(minutes_ago=8), begun(minutes_ago=8)
    now = timezone.now()
    pauses.give_back(waited.pk, now - 4 * MINUTE, now - 3 * MINUTE, Pause.Cause.WAITING)
    Run.objects.filter(pk=held.pk).update(held_since=now - 3 * MINUTE)
    pauses.give_back_outage(now - 5 * MINUTE, now)
    assert list(map(minutes_left, (late, waited, held))) == [9 + 1, 2 + 5, 2 + 2]


def test_an_outage_does_not_revive_a_run_whose_time_was_up_before_it():
    run = begun(minutes_ago=30)
    last_beat(minutes_ago=15)
    clock.end_if_out_of_time(run.pk, timezone.now())
    run.refresh_from_db()
    assert (run.end_reason, run.pauses.count()) == ("time_limit", 0)


def test_overlapping_pauses_are_given_back_once():
    run, now = begun(minutes_ago=8), timezone.now()
    pauses.give_back(run.pk, now - 5 * MINUTE, now - 2 * MINUTE, Pause.Cause.OUTAGE)
    pauses.give_back(run.pk, now - 4 * MINUTE, now, Pause.Cause.WAITING)
    assert minutes_left(run) == 2 + 5


def lose_link(run, minutes, tab=factories.TAB):
    links.give_back_lost_link(run.pk, tab, timezone.now() - minutes * MINUTE)
    return [(pause.cause, round(pause.length / MINUTE)) for pause in run.pauses.order_by("pk")]


def test_a_lost_link_is_given_back_once_and_only_to_the_tab_that_held_the_run():
    run = begun(minutes_ago=8)
    assert lose_link(run, 3, tab="othertab") == lose_link(run, 0.01) == []
    assert lose_link(run, 3) == lose_link(run, 3) == [("link", 3)]
    assert minutes_left(run) == 2 + 3


def test_a_tab_is_believed_neither_past_its_last_action_nor_past_the_allowance():
    run = begun(minutes_ago=8)
    run.actions.filter(number=4).update(received_at=timezone.now() - 2 * MINUTE)
    assert lose_link(run, 7) == [("link", 2)]
    run = begun(minutes_ago=9)
    assert lose_link(run, 8) == lose_link(run, 2) == [("link", 5)]


@pytest.mark.parametrize(
    ("lost", "given_back"),
    [(None, [("waiting", 1)]), (3, [("link", 3)]), (7, [("link", 5), ("waiting", 1)])],
)
def test_the_wait_for_a_board_is_given_back_even_past_the_allowance(lost, given_back):
    run, now = begun(minutes_ago=8), timezone.now()
    lost_since, tab = lost and now - lost * MINUTE, factories.TAB
    arrival = arrivals.Arrival(run.browser, tab, now - MINUTE, False, lost_since, tab)
    assert arrivals.receive(run.pk, arrival).standing.deadline > run.deadline
    assert lose_link(run, 0) == given_back


def test_an_outage_uses_none_of_the_allowance_even_if_the_tab_is_back_first():
    run = begun(minutes_ago=64)
    last_beat(minutes_ago=60)
    assert lose_link(run, 60) == [("outage", 60)]


def test_a_short_outage_within_a_lost_link_hides_none_of_it():
    run, now = begun(minutes_ago=8), timezone.now()
    pauses.give_back(run.pk, now - 2 * MINUTE, now - MINUTE, Pause.Cause.OUTAGE)
    assert lose_link(run, 5) == lose_link(run, 5) == [("outage", 1), ("link", 3), ("link", 1)]
    assert minutes_left(run) == 2 + 5


def test_the_scheduled_job_ends_runs_that_nobody_came_back_to():
    runs = [begun(15), begun(200, time_limit=None), begun(5), begun(100, time_limit=None)]
    last_beat(minutes_ago=0)
    for _ in range(2):
        end_overdue_runs()
    for run in runs:
        run.refresh_from_db()
    assert [run.end_reason for run in runs] == ["time_limit", "abandoned", "", ""]
    assert level_counts(runs[0]) == [(1, 3, True), (2, 1, False)]
