from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from studyplatform.play.models import Heartbeat, Pause, Run
from studyplatform.play.refusals import Refused
from studyplatform.play.services import arrivals, clock, links, pauses
from studyplatform.play.services.clock import end_overdue_runs
from tests.support import factories
from tests.support.games import WINNING
from tests.support.sockets import level_counts

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)


def begun(minutes_ago, time_limit=10 * MINUTE):
    run = factories.played(factories.study(time_limit=time_limit), WINNING[:4], end=None)
    moments = ("created_at", "started_at", "deadline", "abandon_at", "connected_at")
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
    assert run.end_reason == "time_limit"


def test_overlapping_pauses_are_given_back_once():
    run, now = begun(minutes_ago=8), timezone.now()
    pauses.give_back(run.pk, now - 5 * MINUTE, now - 2 * MINUTE, Pause.Cause.OUTAGE)
    pauses.give_back(run.pk, now - 4 * MINUTE, now, Pause.Cause.WAITING)
    assert minutes_left(run) == 2 + 5


def heard(run, minutes_ago):
    Run.objects.filter(pk=run.pk).update(connected_at=timezone.now() - minutes_ago * MINUTE)
    return run


def recorded(run):
    return [(pause.cause, round(pause.length / MINUTE)) for pause in run.pauses.order_by("pk")]


def continue_in_browser(run, tab=factories.TAB, heard_at=None):
    arrival = arrivals.Arrival(run.browser, tab, timezone.now(), take_over=tab != factories.TAB)
    arrivals.receive(run.pk, arrival, heard_at)
    return recorded(run)


@pytest.mark.parametrize("tab", [factories.TAB, "anothertab"])
def test_the_time_since_a_player_was_last_heard_is_given_back_once_to_any_tab(tab):
    run = heard(begun(minutes_ago=40), minutes_ago=31)
    last_beat(minutes_ago=0)
    end_overdue_runs()
    assert continue_in_browser(run, tab) == continue_in_browser(run, tab) == [("link", 31)]
    assert (minutes_left(run), run.ended_at) == (1, None)


def test_an_action_and_this_process_s_own_memory_count_as_hearing():
    acted, remembered = begun(minutes_ago=8), begun(minutes_ago=8)
    acted.actions.filter(number=4).update(received_at=timezone.now() - 2 * MINUTE)
    assert continue_in_browser(acted) == [("link", 2)]
    assert continue_in_browser(remembered, heard_at=timezone.now() - 3 * MINUTE) == [("link", 3)]


def test_a_tab_that_is_turned_away_stops_no_clock():
    run = begun(minutes_ago=8)
    with pytest.raises(Refused):
        arrivals.receive(run.pk, arrivals.Arrival(run.browser, "oldertab", timezone.now(), False))
    assert recorded(run) == []


def test_an_outage_within_a_lost_link_is_given_back_once_and_abandons_nobody():
    run = heard(begun(minutes_ago=200), minutes_ago=195)
    last_beat(minutes_ago=180)  # its deadline had passed by then, with nobody there to see it
    clock.beat()
    end_overdue_runs()
    assert continue_in_browser(run)[:2] == [("outage", 180), ("link", 15)]
    assert (minutes_left(run), run.ended_at) == (5, None)


def test_a_dead_link_s_last_message_gives_nothing_back_to_someone_who_played_on():
    run, now = heard(begun(minutes_ago=8), minutes_ago=1), timezone.now()
    links.give_back_stalls(run.pk, [links.Stall(now - 3 * MINUTE, now, now - 3 * MINUTE)])
    assert recorded(run) == []


def test_someone_who_never_returns_is_abandoned_and_not_out_of_time():
    saw_it_end = heard(begun(15), minutes_ago=4)
    runs = [saw_it_end, begun(200), begun(15), begun(100, time_limit=None)]
    last_beat(minutes_ago=0)
    for _ in range(2):
        end_overdue_runs()
    for run in runs:
        run.refresh_from_db()
    assert [run.end_reason for run in runs] == ["time_limit", "abandoned", "", ""]
    assert level_counts(runs[0]) == [(1, 3, True), (2, 1, False)]
