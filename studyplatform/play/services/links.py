"""Time for which a player had no link: a proxy, a network or one of several servers was down."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from studyplatform.play.models import Pause, Run
from studyplatform.play.services import clock, pauses

SHORTEST_LOSS = timedelta(seconds=1)
# Only the tab can tell when its link was lost, so there is a limit to how far it is believed.
MOST_IN_A_RUN = timedelta(minutes=5)


def give_back_lost_link(run_id: int, tab: str, lost_since: datetime) -> datetime | None:
    """Stop the clock from `lost_since` until now, if `tab` has held the run all the while.

    Returns that moment, unless some of the time until then may have been charged.
    """
    now = timezone.now()
    if now - lost_since < SHORTEST_LOSS:
        return None
    clock.record_any_outage()  # which is given back in full, and uses none of the allowance
    with transaction.atomic():
        held = Run.objects.filter(pk=run_id, holder=tab, ended_at=None)
        if (run := held.select_for_update(no_key=True).only("action_count").first()) is None:
            return None
        last_action = run.actions.filter(number=run.action_count).values_list("received_at")
        began_at = max([lost_since, *(last_action.first() or ())])
        used = run.pauses.filter(cause=Pause.Cause.LINK).aggregate(total=Sum("length"))["total"]
        left = MOST_IN_A_RUN - (used or timedelta())
        pauses.give_back(run_id, began_at, now, Pause.Cause.LINK, most=left)
    return now if now - began_at <= left else None
