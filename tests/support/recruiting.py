"""Visitors to a cohort's link, and time passing for those who joined."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone
from openpyxl import Workbook

from studyplatform.participation.assignment import choose_game
from studyplatform.play.models import LoggedAction, Run
from studyplatform.play.services import runs
from studyplatform.studies.services.cohorts import add_cohort
from studyplatform.studies.spec.cohort import CohortSpec
from tests.support import factories

AGREE = {"choice": "agree", "consent_version": "1"}
CREDIT = "https://uni.sona-systems.com/webstudy_credit.aspx?experiment_id=7&credit_token=ab12"


def cohort(*versions, games=None, **settings):
    """The only cohort of a new, open study."""
    return factories.specified_study(*versions, cohort=settings, games=games or {}).cohorts.get()


def another_cohort(study, **settings):
    spec = CohortSpec.model_validate({"name": factories.unique("cohort ")} | settings)
    return add_cohort(study, spec, actor=None)


def link(to, query=""):
    return f"/join/{to.token}/{query}"


def agree(address, client=None):
    """Open a link and consent, by default in a new browser."""
    client = client or Client()
    client.get(address)
    return client.post(address, AGREE)


def go_idle(participants, minutes=121):
    """Move all that these participants did into the past."""
    earlier = timedelta(minutes=minutes)
    participants.update(last_seen_at=F("last_seen_at") - earlier)
    actions = LoggedAction.objects.filter(run__participant__in=participants)
    actions.update(received_at=F("received_at") - earlier)


def begin(participant):
    """Assign the next game and mark it as shown, without running it."""
    chosen = choose_game(participant, "game")
    run = runs.start_run(participant, participant.browsers.first(), chosen.game_version)
    Run.objects.filter(pk=run.pk).update(started_at=timezone.now())
    return run


def at_once(work, items):
    """The result of `work` on each item, all begun together in threads of their own."""
    start = Barrier(len(items))

    def in_thread(item):
        try:
            connection.ensure_connection()
            start.wait(timeout=60)
            return work(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(in_thread, items))


def workbook(*sheets):
    made = Workbook()
    made.remove(made.active)
    for rows in sheets:
        sheet = made.create_sheet()
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    made.save(saved)
    return saved.getvalue()
