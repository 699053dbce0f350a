"""Messages that are doubled, lost or left waiting."""

import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
from celery import Celery
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.utils import timezone

from studyplatform.accounts.models import SignInAttempt
from studyplatform.accounts.tasks import forget_old_attempts
from studyplatform.agents.models import Scorecard
from studyplatform.celery import app
from studyplatform.lab.models import Sitting
from studyplatform.participation.models import RunTally
from studyplatform.play.models import Heartbeat, Run
from studyplatform.privacy.withdrawal import withdraw
from studyplatform.server import health
from studyplatform.server.models import Pulse
from studyplatform.server.scheduler import Scheduler
from studyplatform.server.serving import _WORKER as WORKER
from studyplatform.server.serving import claim_address
from studyplatform.server.tasks import pulse
from tests.support import agents, factories, lab, staff
from tests.support.games import RIGHT, WINNING
from tests.support.imports import COUNTS
from tests.support.installation import eventually

LONG_AGO = timezone.now() - timedelta(days=4000)


def a_won_run(**games):
    study = factories.specified_study(games=games)
    return factories.played(study, WINNING)


def an_overdue_run():
    factories.played(study := factories.study(), [RIGHT] * 4, end=None)
    study.runs.update(abandon_at=LONG_AGO)


def an_open_card():
    version = factories.game_version()
    run = agents.play(card := agents.card(), version, [RIGHT] * 4)
    return card, run


def an_idle_card():
    card, run = an_open_card()
    Scorecard.objects.filter(pk=card.pk).update(opened_at=LONG_AGO)
    Run.objects.filter(pk=run.pk).update(abandon_at=LONG_AGO)


def an_abandoned_seat():
    factories.participant(study := factories.study())
    study.participants.update(last_seen_at=LONG_AGO)


def a_deserted_lab_seat():
    lab.Computer(room := lab.new_room(seats=1)).sit_down()
    room.participants.update(last_seen_at=LONG_AGO)
    Sitting.objects.filter(seat__room=room).update(began_at=LONG_AGO)


def a_withdrawal_past_retention():
    run = factories.played(factories.study(), [RIGHT], end=None)
    withdraw(run.participant, actor=None)
    run.study.participants.update(finished_at=LONG_AGO)


def an_expired_export():
    flags = dict.fromkeys(["simulated", "public", "include_imported", "recordings"], False)
    factories.study().exports.create(status="ready", expires_at=LONG_AGO, **flags)


def an_upload():
    uploaded = SimpleUploadedFile("counts.csv", COUNTS.encode())
    address = staff.url("imports", factories.study().slug)
    staff.client_of(factories.staff()).post(address, {"uploaded": [uploaded]})


def an_expired_session():
    Session.objects.create(session_key="old", expire_date=LONG_AGO)
    if settings.EMBEDDED_BROKER:  # `serve` would have made its tables
        with app.connection_for_write() as broker:
            broker.SimpleQueue(settings.CELERY_TASK_DEFAULT_QUEUE).close()


WORK = {
    "close_idle_cards": an_idle_card,
    "close_studies_at_target": lambda: a_won_run(target_first_runs=1, close_at_target=True),
    "end_overdue_runs": an_overdue_run,
    "enforce_retention": a_withdrawal_past_retention,
    "expire_exports": an_expired_export,
    "forget_old_attempts": lambda: SignInAttempt.objects.create(at=LONG_AGO),
    "free_abandoned_seats": an_abandoned_seat,
    "inspect_ended_runs": a_won_run,
    "pulse": lambda: Pulse.objects.all().delete(),
    "recompute_baselines": a_won_run,
    "refresh_stale_baselines": a_won_run,
    "refresh_tallies": lambda: RunTally.objects.create(
        study=factories.study(), seed=0, through_run=0, counts=[]
    ),
    "replay_ended_runs": a_won_run,
    "score_closed_cards": lambda: agents.close(an_open_card()[0]),
    "tend_lab_rooms": a_deserted_lab_seat,
    "tidy_up": an_expired_session,
    "work_on_next_upload": an_upload,
}
# These take seconds, and are doubled in tests/datasets/test_button.py and tests/catalog.
TESTED_ELSEWHERE = {"build_next_export", "run_next_audit"}


def our_tasks():
    app.loader.import_default_modules()
    ours = (name for name in app.tasks if name.startswith("studyplatform."))
    return {name.rpartition(".")[2]: app.tasks[name] for name in ours}


def contents():
    """Every table's rows, less what differs between any two tries: new ids and the time."""
    tables = {}
    with connection.cursor() as cursor:
        for model in apps.get_models():
            columns = [
                f'"{field.column}"' + (" IS NULL" if _is_time(field) else "")
                for field in model._meta.concrete_fields
                if not (field.primary_key or field.is_relation or field.name == "claim")
            ]
            cursor.execute(f"SELECT {', '.join(['1', *columns])} FROM {model._meta.db_table}")
            tables[model._meta.label] = Counter(map(str, cursor.fetchall()))
    return tables


def _is_time(field):
    return field.get_internal_type() in ("DateTimeField", "DurationField")


@contextmanager
def overtaken_by(other):
    """`other` runs once, when this has found its work and is about to take a lock or to write."""
    pending = [other]

    def step_in(execute, sql, *rest):
        if pending and not sql.startswith("SELECT"):
            pending.pop()()
        return execute(sql, *rest)

    with connection.execute_wrapper(step_in):
        yield
    assert not pending


def test_every_task_has_a_case():
    assert set(our_tasks()) == set(WORK) | TESTED_ELSEWHERE


@pytest.mark.parametrize("name", WORK)
def test_a_task_delivered_twice_has_one_effect(db, name):
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now()})
    work, task = WORK[name](), our_tasks()[name]

    def deliver():
        task(*[work.study_id] if name == "recompute_baselines" else [])

    before = contents()
    with transaction.atomic():
        deliver()
        once = contents()
        assert once != before
        deliver()
        assert contents() == once
        transaction.set_rollback(True)

    with overtaken_by(deliver):
        deliver()
    assert contents() == once


class OwnRedis:
    """It keeps nothing over a restart."""

    def __init__(self, folder):
        self.folder, self.address = folder, claim_address("127.0.0.1", 0)
        self.url = f"redis://127.0.0.1:{self.address.port}/0"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.address.port), "--save", ""]
        self.process = subprocess.Popen(
            ["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        eventually(self.address.is_listening)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def own_redis(tmp_path):
    try:
        started = OwnRedis(tmp_path)
    except FileNotFoundError:
        pytest.skip("redis-server is not installed")
    yield started
    started.kill()


def length(queue):
    return queue.queue.queue_declare().message_count  # `qsize` fails on an empty one in Redis


@contextmanager
def scheduler_on(url, queue):
    """Yields its queue, and a way to make jobs fall due without waiting for their turn."""
    with Celery(set_as_current=False) as sender:
        sender.conf.update(
            broker_url=url, task_default_queue=queue, beat_schedule=app.conf.beat_schedule
        )
        scheduler = Scheduler(sender)

        def fall_due(*names):
            for name in names:
                scheduler.apply_async(scheduler.schedule[name], producer=scheduler.producer)

        with scheduler.connection as broker:
            yield broker.SimpleQueue(queue, no_ack=True), fall_due


@pytest.mark.parametrize("broker", ["embedded", "redis"])
def test_jobs_do_not_pile_up_while_the_worker_is_down(committed, request, tmp_path, broker):
    url, names = f"sqla+sqlite:///{tmp_path}/broker.sqlite3", list(app.conf.beat_schedule)
    if broker == "redis":
        url = request.getfixturevalue("own_redis").url
    with scheduler_on(url, "jobs") as (queue, fall_due):

        def take(count):
            return [queue.get_nowait().headers["task"] for _ in range(count)]

        for _ in range(3):
            Pulse.objects.filter(role="scheduler").update(at=LONG_AGO)
            fall_due(*names)
        assert health.states()["scheduler"] == "ok"
        assert (length(queue), take(2)) == (len(names), names[:2])
        fall_due(*names)
        assert take(length(queue)) == names[2:] + names[:2]


@contextmanager
def job_worker(installation):
    with subprocess.Popen(
        [sys.executable, "-m", *WORKER], env=installation.environment, cwd=installation.home
    ) as process:
        try:
            eventually(lambda: installation.query("SELECT role FROM operations_pulse"))
            yield process
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.skipif(connection.vendor != "sqlite", reason="it does not depend on the database")
def test_a_job_whose_message_goes_with_a_restart_of_redis_is_still_done(
    committed, installation, own_redis
):
    installation.environment["REDIS_URL"] = own_redis.url
    job, table = forget_old_attempts.name, SignInAttempt._meta.db_table
    with closing(sqlite3.connect(installation.home / "studyplatform.sqlite3")) as file, file:
        file.execute(f"INSERT INTO {table} (key_hash, at) VALUES ('old', '2000-01-01')")

    with (
        job_worker(installation) as worker,
        scheduler_on(own_redis.url, "studyplatform.studyplatform") as (queue, fall_due),
    ):
        worker.send_signal(signal.SIGSTOP)
        eventually(lambda: fall_due(job) or length(queue))  # its last read may yet take one
        own_redis.kill()
        own_redis.start()
        assert (length(queue), len(installation.query(f"SELECT id FROM {table}"))) == (0, 1)
        worker.send_signal(signal.SIGCONT)
        eventually(lambda: fall_due(job) or not installation.query(f"SELECT id FROM {table}"))
        # And not only by a message that the worker had already read.
        taken_before = installation.query("SELECT at FROM operations_pulse")
        fall_due(pulse.name)
        eventually(lambda: installation.query("SELECT at FROM operations_pulse") != taken_before)
