"""A tab comes to a run, for the first time or again."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from studyplatform.play.queries import Position, position_of
from studyplatform.play.services import clock, links, runs
from studyplatform.studies.models import Browser


@dataclass(frozen=True, slots=True)
class Arrival:
    browser: Browser
    tab: str
    asked_at: datetime
    take_over: bool
    lost_since: datetime | None  # when its earlier link stopped working, by its own account
    lost_tab: str  # whose link that was


def receive(run_id: int, arrival: Arrival) -> Position | None:
    """Give the run to the tab, with the time for which it had no board.

    This is one call because after a fault everyone arrives at once. Each step would queue behind
    all the others' again, and the wait after the clock is corrected would be charged.
    """
    waiting_since = arrival.asked_at
    if arrival.lost_since:
        stopped_until = links.give_back_lost_link(run_id, arrival.lost_tab, arrival.lost_since)
        waiting_since = stopped_until or waiting_since
    runs.hold_run(run_id, arrival.browser, arrival.tab, take_over=arrival.take_over)
    if timezone.now() - waiting_since > clock.PATIENCE:
        clock.give_back_waiting(run_id, waiting_since)
    return position_of(run_id)
