import sqlite3
from contextlib import closing

from celery import shared_task
from celery.signals import beat_init, before_task_publish, worker_ready
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from studyplatform.datasets.imports.uploads import clear_old_uploads
from studyplatform.participation.previews import clear_old_previews
from studyplatform.server import health
from studyplatform.server.backups.sqlite import clear_abandoned_copies
from studyplatform.server.models import Pulse
from studyplatform.server.repeated_forms import forget_old_forms


# A pulse that has waited long in the queue is dropped, so a worker that is far behind shows.
@shared_task(expires=health.STALLED_AFTER.total_seconds())
def pulse() -> None:
    health.record_pulse(Pulse.Role.WORKER)


@worker_ready.connect
def _note_worker_started(**signal: object) -> None:
    record_outside_a_task(Pulse.Role.WORKER)


@beat_init.connect
def _note_scheduler_started(**signal: object) -> None:
    record_outside_a_task(Pulse.Role.SCHEDULER)


@before_task_publish.connect
def _note_pulse_scheduled(sender: str, **signal: object) -> None:
    if sender == pulse.name:
        record_outside_a_task(Pulse.Role.SCHEDULER)


def record_outside_a_task(role: Pulse.Role) -> None:
    try:
        health.record_pulse(role)
    finally:
        connection.close()  # nothing else here would replace one that has broken


@shared_task
def tidy_up() -> None:
    call_command("clearsessions")
    forget_old_forms()
    clear_old_previews()
    clear_old_uploads()
    clear_abandoned_copies()
    if settings.EMBEDDED_BROKER:
        # kombu's SQL transport only hides a message once it has been taken.
        with closing(sqlite3.connect(settings.EMBEDDED_BROKER, timeout=30)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
