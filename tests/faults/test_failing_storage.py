"""Writes that fail on a real server."""

import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection, transaction

from tests.support import factories
from tests.support.games import RIGHT, WINNING
from tests.support.sockets import Tab, logged


@contextmanager
def writes_failing_for(run):
    if connection.vendor == "sqlite":
        add = (
            f"CREATE TRIGGER fail BEFORE INSERT ON play_loggedaction WHEN NEW.run_id = {run.pk} "
            "BEGIN SELECT RAISE(ABORT, 'the disk is full'); END"
        )
        drop = "DROP TRIGGER fail"
    else:
        check = f"CHECK (run_id <> {run.pk}) NOT VALID"
        add = f"ALTER TABLE play_loggedaction ADD CONSTRAINT fail {check}"
        drop = "ALTER TABLE play_loggedaction DROP CONSTRAINT fail"
    with connection.cursor() as cursor:
        cursor.execute(add)
        try:
            yield
        finally:
            cursor.execute(drop)


def test_a_failed_commit_sends_no_frame_and_the_game_does_not_run_ahead(server):
    study = factories.study()
    run, bystander = (factories.run(factories.participant(study)) for _ in range(2))
    with Tab(server, run) as tab, Tab(server, bystander) as other:
        tab.act(RIGHT)
        with writes_failing_for(run):
            for _ in range(3):
                tab.send(RIGHT)
                assert other.act(RIGHT)["type"] == "answer"
                refusal = tab.reply()
                assert (refusal["code"], "frames" in refusal) == ("retry", False)
                time.sleep(0.3)
        assert [tab.act(RIGHT)["levels_completed"] for _ in range(2)] == [0, 1]
    assert logged(run) == [RIGHT] * 3
    assert run.pauses.order_by("-length")[0].length >= timedelta(seconds=0.9)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no row locks")
def test_a_locked_run_waits_alone(server):
    study = factories.study()
    run, bystander = (factories.run(factories.participant(study)) for _ in range(2))
    with Tab(server, run) as tab, Tab(server, bystander) as other:
        with transaction.atomic():
            study.runs.select_for_update(of=["self"]).get(pk=run.pk)
            tab.send(RIGHT)
            assert other.play(WINNING)["ended"] == "won"
        assert tab.reply()["type"] == "answer"
    assert logged(run) == [RIGHT]
