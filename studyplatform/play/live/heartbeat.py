"""The thread by which a web process shows that it is up."""

import contextlib
import threading
import time

from studyplatform.play.live.database import guarded
from studyplatform.play.refusals import Refused
from studyplatform.play.services.clock import beat

INTERVAL_SECONDS = 1


def start_heartbeat() -> None:
    threading.Thread(target=_keep_beating, name="heartbeat", daemon=True).start()


def _keep_beating() -> None:
    while True:
        # A beat that fails is the outage, which the next good one records.
        with contextlib.suppress(Refused):
            guarded(beat)
        time.sleep(INTERVAL_SECONDS)
