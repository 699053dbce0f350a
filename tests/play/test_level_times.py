from datetime import timedelta

import pytest
from django.utils import timezone

from studyplatform.play.models import Pause, Run
from studyplatform.play.services import runs
from tests.support import factories
from tests.support.games import WINNING

pytestmark = pytest.mark.django_db


def test_a_levels_time_runs_to_its_last_action_less_the_pauses_within_it():
    run = factories.played(factories.study(), WINNING[:8], end=None)
    opened = timezone.now() - timedelta(hours=1)
    Run.objects.filter(pk=run.pk).update(started_at=opened)
    for number, second in enumerate([0, 2, 110, 115, 420, 425, 430, 431, 437]):
        run.actions.filter(number=number).update(received_at=opened + timedelta(seconds=second))
    for cause, second, length in [
        (Pause.Cause.PROCTOR, 5, 100),  # within level 1
        (Pause.Cause.OUTAGE, 116, 300),  # before the first action of level 2
        (Pause.Cause.PROCTOR, 500, 60),  # after the last action
    ]:
        began = opened + timedelta(seconds=second)
        run.pauses.create(cause=cause, began_at=began, length=timedelta(seconds=length))

    runs.end_run(run.pk, "gave_up")
    stored = run.levels.order_by("level").values_list("seconds", "completed")
    assert list(stored) == [(15, True), (15, True), (7, False)]
