from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from studyplatform.participation import admission, quotas
from studyplatform.participation.admission import TurnedAway
from studyplatform.participation.departure import end_early
from studyplatform.participation.models import Uptime
from studyplatform.play.models import Heartbeat
from studyplatform.privacy.withdrawal import withdraw
from studyplatform.studies.services import people
from tests.support import factories, recruiting
from tests.support.games import WINNING
from tests.support.recruiting import at_once, go_idle


def gets_in(study, **who):
    try:
        return bool(factories.participant(study, **who))
    except TurnedAway as refusal:
        assert refusal.notice == "full"  # noqa: PT017
        return False


def outcome_after_the_job(participant):
    quotas.free_abandoned_seats()
    participant.refresh_from_db()
    return participant.outcome


@pytest.mark.parametrize(
    "outcome", ["failed_check", "incompatible_device", "no_consent", "stopped"]
)
def test_ending_early_frees_one_seat_and_completing_keeps_it(db, outcome):
    study = recruiting.cohort(quota=1).study
    first = factories.participant(study)
    assert not gets_in(study)
    for _ in range(2):
        end_early(first, outcome)
    people.finish(factories.participant(study), "completed")
    go_idle(study.participants.all())
    assert not gets_in(study)


def test_an_abandoned_seat_comes_back_when_it_is_needed_but_not_for_a_look(db):
    cohort = recruiting.cohort(quota=1)
    run = factories.played(cohort.study, WINNING[:2], end=None)
    go_idle(cohort.participants.all())

    admission.require_room(cohort)
    assert quotas.seats_taken(cohort) == 1
    assert gets_in(cohort.study)
    run.refresh_from_db()
    assert (run.end_reason, run.participant.outcome) == ("abandoned", "timed_out")


def test_an_action_or_a_pause_keeps_a_seat(db):
    cohort = recruiting.cohort(idle_minutes=10)
    run = factories.played(cohort.study, WINNING[:2], end=None)
    now = timezone.now()
    cohort.participants.update(last_seen_at=now - timedelta(hours=1))
    assert outcome_after_the_job(run.participant) == ""

    go_idle(cohort.participants.all(), minutes=11)
    for held_since, paused_until, outcome in (
        (now - timedelta(hours=1), None, ""),
        (None, now - timedelta(minutes=9), ""),
        (None, now - timedelta(minutes=11), "timed_out"),
    ):
        cohort.study.runs.update(held_since=held_since, paused_until=paused_until)
        assert outcome_after_the_job(run.participant) == outcome


def test_nobody_times_out_in_a_lab(db):
    room = recruiting.cohort(kind="lab", quota=1)
    participant = factories.participant(room.study)
    go_idle(room.participants.all())
    assert (gets_in(room.study), outcome_after_the_job(participant)) == (False, "")


def test_time_for_which_the_platform_was_down_is_not_idle_time(db):
    cohort = recruiting.cohort(quota=1, idle_minutes=10)
    participant = factories.participant(cohort.study)
    now = timezone.now()
    went_down = now - timedelta(hours=5)
    Uptime.objects.all().delete()
    cohort.participants.update(last_seen_at=went_down - timedelta(minutes=7, seconds=30))

    def alive_at(moment):
        Heartbeat.objects.update_or_create(pk=1, defaults={"at": moment})

    alive_at(went_down)
    assert outcome_after_the_job(participant) == ""
    alive_at(now)
    assert not gets_in(cohort.study)
    outcomes = []
    for minutes in range(4):
        alive_at(now + timedelta(minutes=minutes))
        outcomes.append(outcome_after_the_job(participant))
    assert outcomes == ["", "", "", "timed_out"]


def test_someone_who_timed_out_carries_on_only_if_there_is_room(db):
    cohort = recruiting.cohort(quota=1)
    late = factories.participant(cohort.study)
    go_idle(cohort.participants.all())
    replacement = factories.participant(cohort.study)
    assert not admission.reclaim_seat(late)

    end_early(replacement, "stopped")
    assert not admission.reclaim_seat(replacement)
    assert admission.reclaim_seat(late)
    assert (outcome_after_the_job(late), late.finished_at) == ("", None)
    assert factories.play(factories.run(late), WINNING).end_reason == "won"


def test_a_time_out_cannot_be_undone_after_a_withdrawal_or_the_retention_period(db):
    cohort = recruiting.cohort()
    withdrew, long_gone = (factories.participant(cohort.study) for _ in range(2))
    go_idle(cohort.participants.all())
    quotas.free_abandoned_seats()
    withdraw(withdrew, actor=None)
    cohort.participants.filter(pk=long_gone.pk).update(finished_at=timezone.now() - timedelta(91))
    assert (admission.reclaim_seat(withdrew), admission.reclaim_seat(long_gone)) == (False, False)
    assert not withdrew.consents.filter(ended_at=None).exists()


def test_the_last_seat_goes_to_one_of_those_who_race_for_it(committed):
    cohort = recruiting.cohort(quota=2)
    late = factories.participant(cohort.study)
    end_early(late, "timed_out")
    factories.participant(cohort.study)

    def try_for_it(returning):
        return admission.reclaim_seat(returning) if returning else gets_in(cohort.study)

    assert sum(at_once(try_for_it, [late, *[None] * 7])) == 1
    assert quotas.seats_taken(cohort) == 2


def test_one_person_racing_through_two_cohorts_is_one_participant(committed):
    first = recruiting.cohort(kind="prolific", quota=1)
    second = recruiting.another_cohort(first.study, kind="prolific", quota=1)
    person = factories.unique("pid")

    def join(cohort):
        return factories.participant(first.study, recruiter_id=person, cohort=cohort)

    assert len(set(at_once(join, [first, second] * 3))) == 1


def test_people_who_start_together_get_different_games(committed):
    versions = [factories.game_version() for _ in range(6)]
    study = recruiting.cohort(*versions, games={"per_person": 1}).study
    crowd = [factories.participant(study) for _ in versions]
    assert len({run.game_name for run in at_once(transaction.atomic(recruiting.begin), crowd)}) == 6
