from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from studyplatform.play.models import LoggedAction, Replay
from studyplatform.play.refusals import Refusal
from studyplatform.play.services import runs
from studyplatform.play.services.log import _HEAD_COLUMNS, Stored, append
from studyplatform.play.services.statements import lock_runs
from studyplatform.server.tasks import replay_ended_runs
from tests.support import factories
from tests.support.games import LEFT, RESET, RIGHT, SPECIAL, WINNING
from tests.support.sockets import level_counts, logged

pytestmark = pytest.mark.django_db


def test_one_refused_run_does_not_fail_the_batch():
    study = factories.study()
    fine, ended, withdrawn, other_tab, skipping = all_runs = [
        factories.played(study, [], end=None) for _ in range(5)
    ]
    runs.end_run(ended.pk, "gave_up")
    withdrawn.participant.consents.update(ended_at=timezone.now())
    runs.hold_run(other_tab.pk, other_tab.browser, "anothertab", take_over=True)
    batch = [factories.entries(run, [RIGHT])[1] for run in all_runs]
    batch[4] = factories.entries(skipping, [RIGHT, RIGHT])[2]

    first, *refusals = append([*batch, batch[0]])

    assert isinstance(first, Stored)
    assert refusals == [
        Refusal.ENDED,
        Refusal.NO_CONSENT,
        Refusal.TAKEN_OVER,
        Refusal.OUT_OF_ORDER,
        Refusal.OUT_OF_ORDER,
    ]
    assert [logged(run) for run in all_runs] == [[RIGHT], [], [], [], []]
    assert append([batch[0]]) == [Refusal.OUT_OF_ORDER]
    fine.refresh_from_db()
    assert fine.action_count == 1


def test_a_batch_costs_the_same_queries_at_any_size(django_assert_max_num_queries):
    study = factories.study()
    opened = [factories.played(study, [], end=None) for _ in range(12)]
    batch = [factories.entries(run, [RIGHT])[1] for run in opened]
    with django_assert_max_num_queries(5):
        assert all(isinstance(result, Stored) for result in append(batch))


def test_the_commits_own_sql_reads_what_the_orm_reads():
    study, now = factories.study(), timezone.now()
    bare, full = (factories.played(study, [], end=None) for _ in "ab")
    length = timedelta(days=1, microseconds=7)
    study.runs.filter(pk=full.pk).update(
        level_caps=[3, 5], time_limit=length, soft_limit=length, deadline=now, held_since=now
    )
    full.consent.ended_at = now
    full.consent.save()

    locked = lock_runs([bare.pk, full.pk], _HEAD_COLUMNS)
    expected = study.runs.order_by("pk").values_list("pk", *_HEAD_COLUMNS)
    assert sorted(map(tuple, locked)) == list(expected)


def test_the_database_itself_refuses_a_forked_log():
    twin = factories.played(factories.study(), [RIGHT]).actions.get(number=1)
    twin.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        twin.save()


def test_levels_are_counted_from_the_log_with_resets():
    run = factories.played(factories.study(), [LEFT, *WINNING[:3], RESET, RESET, *WINNING[3:]])
    assert run.end_reason == "won"
    assert level_counts(run) == [(1, 4, True), (2, 5, True), (3, 3, True)]
    assert [level.resets for level in run.levels.all()] == [0, 2, 0]
    levels = run.actions.filter(number__gt=0).order_by("number").values_list("level", flat=True)
    assert list(levels) == [1] * 4 + [2] * 5 + [3] * 3


def test_winning_on_the_last_allowed_action_is_a_win():
    assert factories.played(factories.study(action_cap=9), WINNING).end_reason == "won"


def test_ending_twice_keeps_the_first_reason_and_counts_once():
    run = factories.played(factories.study(), [RIGHT], end="gave_up")
    runs.end_run(run.pk, "time_limit")
    run.refresh_from_db()
    assert (run.end_reason, level_counts(run)) == ("gave_up", [(1, 1, False)])


def test_ended_runs_are_verified_by_replay():
    study = factories.study(factories.game_version("1 / 0"))
    honest, altered, crashing = (factories.played(study, [RIGHT, LEFT, RIGHT]) for _ in range(3))
    still_open = factories.played(study, [RIGHT], end=None)
    LoggedAction.objects.filter(run=altered, number=2).update(action_id=RIGHT)
    LoggedAction.objects.filter(run=crashing, number=2).update(action_id=SPECIAL)

    for _ in range(2):  # as if delivered twice
        replay_ended_runs()

    results = {run.pk: run for run in study.runs.all()}
    assert results[honest.pk].replay == Replay.MATCHED
    assert results[still_open.pk].replay == Replay.PENDING
    assert results[crashing.pk].replay == Replay.FAILED
    assert results[altered.pk].replay_note == "a replay differs from the log at action 2"
    assert results[altered.pk].revision == altered.revision + 1
