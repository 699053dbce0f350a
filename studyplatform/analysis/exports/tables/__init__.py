"""The tables of a study."""

from typing import Any

from studyplatform.analysis.exports.table import Table
from studyplatform.analysis.exports.tables.actions import ACTIONS
from studyplatform.analysis.exports.tables.figures import BASELINES, GAMES
from studyplatform.analysis.exports.tables.people import ANSWERS, PARTICIPANTS
from studyplatform.analysis.exports.tables.runs import EXCLUSIONS, LEVELS, RUNS
from studyplatform.analysis.exports.tables.task_figures import TASK_SETS, TASKS, WRONG_ANSWERS
from studyplatform.analysis.exports.tables.task_runs import TASK_RUNS, TASK_TRIALS

__all__ = ["BASELINES", "COMMON_TABLES", "TABLES", "TASK_TABLES", "tables_for"]

COMMON_TABLES: dict[str, Table[Any]] = {
    "baselines": BASELINES,
    "games": GAMES,
    "runs": RUNS,
    "levels": LEVELS,
    "actions": ACTIONS,
    "exclusions": EXCLUSIONS,
    "participants": PARTICIPANTS,
    "answers": ANSWERS,
}
TASK_TABLES: dict[str, Table[Any]] = {
    "task_sets": TASK_SETS,
    "tasks": TASKS,
    "wrong_answers": WRONG_ANSWERS,
    "task_runs": TASK_RUNS,
    "task_trials": TASK_TRIALS,
}
TABLES = COMMON_TABLES | TASK_TABLES


def tables_for(*, with_tasks: bool) -> dict[str, Table[Any]]:
    return TABLES if with_tasks else COMMON_TABLES
