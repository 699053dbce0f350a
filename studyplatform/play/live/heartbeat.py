"""The thread by which a web process shows that it is up."""

import contextlib
import threading
import time

from studyplatform.play.live.background import guarded
from studyplatform.play.refusals import Refused
from studyplatform.play.services.clock import OUTAGE_AFTER, beat

INTERVAL_SECONDS = 1

_beaten_at = time.monotonic()


def start_heartbeat() -> None:
    threading.Thread(target=_keep_beating, name="heartbeat", daemon=True).start()


def is_in_outage() -> bool:
    """Whether every run's clock is stopped, as far as this process can tell."""
    return time.monotonic() - _beaten_at > OUTAGE_AFTER.total_seconds()


def _keep_beating() -> None:
    global _beaten_at
    while True:
        # A beat that fails is the outage, which the next good one records.
        with contextlib.suppress(Refused):
            guarded(beat)
            _beaten_at = time.monotonic()
        time.sleep(INTERVAL_SECONDS)
