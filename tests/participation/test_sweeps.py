"""A scheduled job that fails on one row says so, and still does the rest."""

from datetime import timedelta

import pytest
from django.utils import timezone

from studyplatform.lab.cleanup import clear_deserted_seats
from studyplatform.participation.previews import clear_old_previews, start_preview
from studyplatform.play.models import Heartbeat
from studyplatform.play.services.clock import end_overdue_runs
from studyplatform.server import tasks
from studyplatform.studies.models import Identifier, Study
from tests.support import factories, recruiting
from tests.support.games import WINNING
from tests.support.lab import Computer, new_room
from tests.support.paying import finished_days_ago, finisher, paying_study

pytestmark = pytest.mark.django_db
LONG_AGO = timezone.now() - timedelta(days=1)


def fails(job):
    with pytest.raises(ExceptionGroup):
        job()


def spoil(study):
    """As if a later version of the platform no longer accepted its protocol."""
    study.protocols.update(document={"games": "unreadable"})


def one_that_cannot_end_and_one_that_can(participants):
    stuck, sound = (factories.play(factories.run(each), WINNING[:1]) for each in participants)
    stuck.levels.create(level=1, actions=1, completed=False)  # ending writes this row again
    return stuck, sound


def test_one_unreadable_protocol_keeps_no_other_studys_identifiers():
    spoil(paying_study())
    old = finisher(paying_study())
    finished_days_ago(old, 91)
    fails(tasks.delete_what_has_expired)
    assert not Identifier.objects.filter(participant=old).exists()


def test_one_unreadable_protocol_keeps_no_other_study_open():
    spoil(paying_study())
    done = finisher(paying_study(games={"target_first_runs": 1, "close_at_target": True})).study
    fails(tasks.close_studies_at_target)
    assert Study.objects.get(pk=done.pk).status == "closed"


def test_one_run_that_cannot_end_keeps_no_other_seat():
    study = recruiting.cohort().study
    _, sound = one_that_cannot_end_and_one_that_can([factories.participant(study) for _ in "ab"])
    recruiting.go_idle(study.participants.all())
    fails(tasks.end_what_is_overdue)
    assert study.participants.get(outcome="timed_out") == sound.participant


def test_one_run_that_cannot_end_keeps_no_other_open():
    study = recruiting.cohort().study
    _, sound = one_that_cannot_end_and_one_that_can([factories.participant(study) for _ in "ab"])
    study.runs.update(abandon_at=LONG_AGO)
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now()})
    fails(end_overdue_runs)
    assert study.runs.get(end_reason="abandoned") == sound


def test_one_run_that_cannot_end_keeps_no_other_lab_seat():
    room = new_room()
    occupants = [Computer(room, number).sit_down().participant for number in (1, 2)]
    _, sound = one_that_cannot_end_and_one_that_can(occupants)
    room.study.runs.update(abandon_at=LONG_AGO)
    room.participants.update(last_seen_at=LONG_AGO)
    fails(clear_deserted_seats)
    assert room.participants.get(outcome="timed_out") == sound.participant


def test_one_preview_that_cannot_be_deleted_keeps_no_other():
    study, staff = factories.study(), factories.staff()
    stuck, _ = (start_preview(study, actor=staff).study for _ in range(2))
    stuck.previews.add(factories.study())
    study.previews.update(created_at=LONG_AGO)
    fails(clear_old_previews)
    assert study.previews.get() == stuck
