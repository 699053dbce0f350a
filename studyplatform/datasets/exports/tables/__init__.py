"""The tables of a study."""

from typing import Any

from studyplatform.datasets.exports.table import Table
from studyplatform.datasets.exports.tables.actions import ACTIONS
from studyplatform.datasets.exports.tables.figures import BASELINES, GAMES
from studyplatform.datasets.exports.tables.people import ANSWERS, PARTICIPANTS
from studyplatform.datasets.exports.tables.runs import EXCLUSIONS, LEVELS, RUNS
from studyplatform.datasets.exports.tables.task_figures import TASK_SETS, TASKS, WRONG_ANSWERS
from studyplatform.datasets.exports.tables.task_runs import TASK_RUNS, TASK_TRIALS

__all__ = ["BASELINES", "COMMON_TABLES", "TABLES", "TASK_TABLES", "tables_for"]

_COMMON: list[Table[Any]] = [
    *(BASELINES, GAMES, RUNS, LEVELS),
    *(ACTIONS, EXCLUSIONS, PARTICIPANTS, ANSWERS),
]
_OF_TASKS: list[Table[Any]] = [TASK_SETS, TASKS, WRONG_ANSWERS, TASK_RUNS, TASK_TRIALS]

COMMON_TABLES = {table.name: table for table in _COMMON}
TASK_TABLES = {table.name: table for table in _OF_TASKS}
TABLES = COMMON_TABLES | TASK_TABLES


def tables_for(*, with_tasks: bool) -> dict[str, Table[Any]]:
    return TABLES if with_tasks else COMMON_TABLES
