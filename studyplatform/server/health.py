"""Whether the database answers, and whether jobs are being scheduled and done."""

from datetime import timedelta

from django.db import Error
from django.utils import timezone

from studyplatform.jobs.queue import PULSE_EXPIRES_SECONDS
from studyplatform.server.models import Pulse

DATABASE = "database"
PARTS = (DATABASE, *Pulse.Role.values)
OK = "ok"
STALLED_AFTER = timedelta(seconds=PULSE_EXPIRES_SECONDS)


def record_pulse(role: Pulse.Role) -> None:
    pulse = Pulse(role=role, at=timezone.now())
    Pulse.objects.bulk_create(
        [pulse], update_conflicts=True, unique_fields=["role"], update_fields=["at"]
    )


def silences() -> dict[str, timedelta]:
    """How long ago each role was heard from, if it ever was."""
    now = timezone.now()
    return {role: now - at for role, at in Pulse.objects.values_list("role", "at")}


def states() -> dict[str, str]:
    try:
        silent_for = silences()
    except Error:
        return dict.fromkeys(PARTS, "unknown") | {DATABASE: "unreachable"}
    return {DATABASE: OK} | {role: _state(silent_for.get(role)) for role in Pulse.Role.values}


def _state(silence: timedelta | None) -> str:
    if silence is None:
        return "not started"
    return OK if silence < STALLED_AFTER else "stalled"
