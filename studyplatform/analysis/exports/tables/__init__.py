"""The tables of a study."""

from typing import Any

from studyplatform.analysis.exports.table import Table
from studyplatform.analysis.exports.tables.actions import ACTIONS
from studyplatform.analysis.exports.tables.figures import BASELINES, GAMES
from studyplatform.analysis.exports.tables.people import ANSWERS, PARTICIPANTS
from studyplatform.analysis.exports.tables.runs import EXCLUSIONS, LEVELS, RUNS

__all__ = ["BASELINES", "TABLES"]

TABLES: dict[str, Table[Any]] = {
    "baselines": BASELINES,
    "games": GAMES,
    "runs": RUNS,
    "levels": LEVELS,
    "actions": ACTIONS,
    "exclusions": EXCLUSIONS,
    "participants": PARTICIPANTS,
    "answers": ANSWERS,
}
