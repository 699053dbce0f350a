"""The Celery application and its schedule.

Scheduled tasks find their work in the database, so a lost message only delays it.
"""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyplatform.settings")
# Django's checks would load every view, which a worker never needs.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

_EVERY_SECONDS = {
    "studyplatform.catalog.tasks.run_next_audit": 3,
    "studyplatform.datasets.tasks.work_on_next_upload": 2,
    "studyplatform.datasets.tasks.build_next_export": 3,
    "studyplatform.results.tasks.refresh_stale_baselines": 5,
    "studyplatform.review.tasks.inspect_ended_runs": 5,
    "studyplatform.agents.tasks.score_closed_cards": 5,
    "studyplatform.play.tasks.replay_ended_runs": 10,
    "studyplatform.play.tasks.end_overdue_runs": 15,
    "studyplatform.agents.tasks.close_idle_cards": 30,
    "studyplatform.participation.tasks.free_abandoned_seats": 30,
    "studyplatform.participation.tasks.close_studies_at_target": 30,
    "studyplatform.participation.tasks.refresh_tallies": 60,
    "studyplatform.accounts.tasks.forget_old_attempts": 300,
    "studyplatform.portal.tasks.tend_lab_rooms": 30,
    "studyplatform.privacy.tasks.enforce_retention": 600,
    "studyplatform.datasets.tasks.expire_exports": 600,
    "studyplatform.server.tasks.pulse": 15,
    "studyplatform.server.tasks.tidy_up": 600,
}

app = Celery("studyplatform")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.beat_schedule = {
    task: {"task": task, "schedule": seconds} for task, seconds in _EVERY_SECONDS.items()
}
app.autodiscover_tasks()
app.set_default()  # for the threads in which views run
