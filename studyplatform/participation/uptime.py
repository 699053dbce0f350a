"""A clock that runs only while the platform is up. Nobody is idle while they cannot come back."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from studyplatform.participation.models import Uptime
from studyplatform.play.models import Heartbeat

# Several turns of the job that takes the notes. A longer gap between two is taken for an outage.
_LONGEST_GAP = timedelta(minutes=2)


@transaction.atomic
def note_uptime() -> None:
    latest = Uptime.objects.select_for_update().order_by("ended_at").last()
    moment = _last_alive()
    if latest is None or moment - latest.ended_at > _LONGEST_GAP:
        Uptime.objects.create(began_at=moment, ended_at=moment)
    elif moment > latest.ended_at:
        latest.ended_at = moment
        latest.save()


def uptime_ago(duration: timedelta) -> datetime:
    """The moment since which the platform has been up for `duration` in all."""
    moment = _last_alive()
    for stretch in Uptime.objects.filter(began_at__lte=moment).order_by("-began_at"):
        if moment - stretch.ended_at > _LONGEST_GAP:
            moment = stretch.ended_at
        if moment - stretch.began_at >= duration:
            break
        duration -= moment - stretch.began_at
        moment = stretch.began_at
    return moment - duration


def _last_alive() -> datetime:
    return Heartbeat.objects.values_list("at", flat=True).first() or timezone.now()
