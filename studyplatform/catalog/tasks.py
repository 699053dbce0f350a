import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_shutting_down

from studyplatform.catalog import audits

_shutting_down = threading.Event()


@worker_shutting_down.connect
def _note_shutdown(**details: Any) -> None:
    """A worker waits for its tasks before it stops, and an audit may need many minutes."""
    _shutting_down.set()


@shared_task
def run_next_audit() -> None:
    audits.run_next_audit(should_stop=_shutting_down.is_set)
