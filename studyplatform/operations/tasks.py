import sqlite3
from contextlib import closing

from celery import shared_task
from django.conf import settings
from django.core.management import call_command

from studyplatform.analysis.imports.uploads import clear_old_uploads
from studyplatform.fieldwork.previews import clear_old_previews


@shared_task
def tidy_up() -> None:
    call_command("clearsessions")
    clear_old_previews()
    clear_old_uploads()
    if settings.EMBEDDED_BROKER:
        # kombu's SQL transport only hides a message once it has been taken.
        with closing(sqlite3.connect(settings.EMBEDDED_BROKER, timeout=30)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
