"""Reads files of level counts: `run, game, level, actions, completed`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from studyplatform.analysis.imports.spreadsheet import BadFile, Row, read_rows
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.engine.folders import GAME_ID
from studyplatform.play.services.imports import CountedRun
from studyplatform.scoring.counts import LevelCount

COLUMNS = ("run", "game", "level", "actions", "completed")
_MAX_ACTIONS = 1_000_000
_MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class ReadRun:
    run: CountedRun
    first_row: Row


@dataclass(frozen=True)
class ReadFile:
    runs: list[ReadRun]
    rows_left_out: int


def read_level_counts(path: Path, installed: Mapping[str, int]) -> ReadFile:
    """Read and check a whole file. `installed` gives the level counts of the games we know."""
    spellings = {identifier.lower(): identifier for identifier in installed}
    rows_by_run: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    left_out = 0
    for row in read_rows(path, COLUMNS):
        if row.cells.get("simulated") and row.truth("simulated"):
            raise row.problem("it is marked simulated, and simulated runs are never imported")
        if row.cells.get("in_baseline") and not row.truth("in_baseline"):
            left_out += 1  # our own export of a practice or repeat run
            continue
        game = row.text("game").lower()
        if not GAME_ID.fullmatch(game):
            raise row.problem(f"game is {row.text('game')!r}, but must be an id such as ab12-v1")
        rows_by_run[row.text("run"), spellings.get(game, game)].append(row)
    if not rows_by_run:
        raise BadFile(f"{path.name} has a header but no runs to import")
    runs = [
        ReadRun(_counted_run(name, game, rows, installed.get(game, MAX_LEVELS)), rows[0])
        for (name, game), rows in rows_by_run.items()
    ]
    return ReadFile(runs, left_out)


def _counted_run(name: str, game: str, rows: list[Row], level_count: int) -> CountedRun:
    seed = _seed(rows[0])
    counted = sorted(((_level(row, level_count), row) for row in rows), key=lambda r: r[0].level)
    levels: list[LevelCount] = []
    for count, row in counted:
        if count.level == len(levels):
            raise row.problem(f"run {name!r} has level {count.level} twice")
        if count.level != len(levels) + 1:
            raise row.problem(
                f"run {name!r} has level {count.level} but no level {len(levels) + 1}"
            )
        if levels and not levels[-1].completed:
            raise row.problem(f"run {name!r} goes on after not completing level {len(levels)}")
        if _seed(row) != seed:
            raise row.problem(f"run {name!r} has more than one seed")
        levels.append(count)
    return CountedRun(name, rows[0].file_name, game, seed, levels)


def _seed(row: Row) -> int:
    return row.whole_number("seed", 0, _MAX_SEED) if row.cells.get("seed") else 0


def _level(row: Row, level_count: int) -> LevelCount:
    count = LevelCount(
        level=row.whole_number("level", 1, level_count),
        actions=row.whole_number("actions", 0, _MAX_ACTIONS),
        completed=row.truth("completed"),
    )
    if count.completed and not count.actions:
        raise row.problem("a completed level takes at least one action, but actions is 0")
    return count
