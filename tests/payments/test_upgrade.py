"""What 0.1.0 stored about endings and returns gives the right pay after migrating."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.installation import Installation

KEPT = Path(__file__).parents[1] / "compatibility" / "0.1.0.zip"


@pytest.mark.slow
def test_completions_and_returns_are_recovered(tmp_path):
    shutil.unpack_archive(KEPT, tmp_path)

    def sql(query, *values):
        with closing(sqlite3.connect(tmp_path / "home" / "studyplatform.sqlite3")) as db, db:
            return db.execute(query, values).fetchall()

    def with_outcome(outcome):
        return [
            pk for (pk,) in sql("SELECT id FROM studies_participant WHERE outcome = ?", outcome)
        ]

    (withdrew,), (unfinished,) = with_outcome("withdrawn"), with_outcome("")
    at_the_questions, walked_away, *_ = with_outcome("completed")
    time_out = "UPDATE studies_participant SET outcome = 'timed_out', completion_code = ''"
    sql(f"{time_out} WHERE id IN (?, ?, ?)", at_the_questions, walked_away, unfinished)
    sql("UPDATE play_run SET end_reason = 'abandoned' WHERE participant_id = ?", walked_away)
    sql("UPDATE fieldwork_payee SET returned = 1 WHERE participant_id = ?", withdrew)

    Installation(tmp_path / "home", DATABASE_URL="", REDIS_URL="").run("migrate")

    facts = "SELECT id, outcome, completion_code != '', withdrawn_at IS NOT NULL"
    now = {pk: tuple(rest) for pk, *rest in sql(f"{facts} FROM studies_participant")}
    assert now[withdrew] == ("completed", True, True)
    assert now[at_the_questions] == ("timed_out", True, False)
    assert now[walked_away] == now[unfinished] == ("timed_out", False, False)
    returned = sql("SELECT participant_id FROM fieldwork_payee WHERE status = 'RETURNED'")
    assert returned == [(withdrew,)]
