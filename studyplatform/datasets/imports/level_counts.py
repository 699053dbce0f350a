"""Reads files of level counts: `run, game, level, actions, completed`."""

from collections import defaultdict
from dataclasses import replace

from studyplatform.datasets.imports.incoming import Incoming, IncomingRun, file_label
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.engine.folders import GAME_ID
from studyplatform.files import BadFile, Problems, Source
from studyplatform.files.spreadsheet import MAX_BYTES, Row, parse_rows
from studyplatform.play.models import EndReason
from studyplatform.play.services.imports import CountedRun
from studyplatform.scoring.counts import LevelCount

COLUMNS = ("run", "game", "level", "actions", "completed")
MAX_SEED = 2**31 - 1
_MAX_ACTIONS = 1_000_000
_MAX_SECONDS = 10**9


def read_level_counts(source: Source, incoming: Incoming) -> None:
    """Read and check a whole file, and add its runs to `incoming`."""
    rows_by_run: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    left_out, runs = 0, []
    with Problems(source.name) as problems:
        faulty = set()  # runs with a bad row, which would seem to have a gap as well
        for row in parse_rows(source.name, source.head(MAX_BYTES + 1), COLUMNS):
            with problems.in_row(row.number):
                try:
                    if _counts(row):
                        rows_by_run[_run_of(row, incoming)].append(row)
                    else:
                        left_out += 1
                except BadFile:
                    faulty.add(row.cells.get("run"))
                    raise
        for (name, game), rows in rows_by_run.items():
            if name not in faulty:
                with problems.in_row(rows[0].number):
                    runs.append(_incoming_run(name, game, rows, incoming))
    if not runs:
        raise BadFile(f"{source.name} has a header but no runs to import")
    if left_out:
        incoming.note(
            "Rows left out because in_baseline is false", f"{left_out:,} in {source.name}"
        )
    incoming.runs += runs


def game_of(row: Row) -> str:
    game = row.text("game")
    if not GAME_ID.fullmatch(game):
        raise row.problem(f"game is {game!r}, but must be an id such as ab12-v1")
    return game


def seed_of(row: Row, default: int = 0) -> int:
    return row.whole_number("seed", 0, MAX_SEED) if row.has("seed") else default


def levels_of(name: str, rows: list[Row], incoming: Incoming, game: str) -> list[LevelCount]:
    """One run's rows, in any order."""
    counted = sorted(((_timed(row, incoming, game), row) for row in rows), key=lambda r: r[0].level)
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
        levels.append(count)
    return levels


def _counts(row: Row) -> bool:
    """Our own export of a practice or repeat run does not."""
    if row.optional_truth("simulated"):
        raise row.problem(
            "it is marked simulated, and simulated runs are imported only in a whole dataset"
        )
    return row.optional_truth("in_baseline") is not False


def _run_of(row: Row, incoming: Incoming) -> tuple[str, str]:
    """Checks all that can be told from the row alone."""
    name, game = row.text("run"), incoming.spelling_of(game_of(row))
    count = _level(row, incoming, game)
    if count.completed and not count.actions:
        raise row.problem("a completed level takes at least one action, but actions is 0")
    seed_of(row)
    return name, game


def _incoming_run(name: str, game: str, rows: list[Row], incoming: Incoming) -> IncomingRun:
    levels, seed = levels_of(name, rows, incoming, game), seed_of(rows[0], incoming.seed)
    for row in rows:
        if seed_of(row, incoming.seed) != seed:
            raise row.problem(f"run {name!r} has more than one seed")
    run = CountedRun(name, file_label(rows[0].file_name), game, seed, levels)
    if any(row.optional_truth("cut_short") for row in rows):
        run = replace(run, end_reason=EndReason.FAULT)
    stated = [
        row.whole_number("win_levels", len(levels), MAX_LEVELS)
        for row in rows
        if row.has("win_levels")
    ]
    return IncomingRun(run, rows[0].where, level_count=max(stated, default=0))


def _level(row: Row, incoming: Incoming, game: str) -> LevelCount:
    actions = row.whole_number("actions", 0, _MAX_ACTIONS)
    level = row.whole_number("level", 1, incoming.most_levels_of(game))
    return LevelCount(level, actions, row.truth("completed"))


def _timed(row: Row, incoming: Incoming, game: str) -> LevelCount:
    count = _level(row, incoming, game)
    try:
        if row.has("resets"):
            count = replace(count, resets=row.whole_number("resets", 0, count.actions))
        if row.has("seconds"):
            count = replace(count, seconds=row.decimal("seconds", _MAX_SECONDS))
    except BadFile:  # no baseline rests on them
        incoming.note("Resets or seconds that are not plain numbers are left empty", row.where)
    return count
