"""Recomputes a dataset's figures from its level counts."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from studyplatform.datasets.exports.recordings import metadata_of
from studyplatform.datasets.reader import Dataset, Options, Record
from studyplatform.datasets.verification.counts import figure_difference
from studyplatform.datasets.verification.dataset_tables import Tables
from studyplatform.datasets.verification.report import Difference, VerifyReport
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.files.columns import as_records
from studyplatform.results.figures import by_game, figures_from
from studyplatform.results.tables import GameSummary


class _GameRow(BaseModel):
    game: str
    seed: int
    levels: int | None = Field(ge=1, le=MAX_LEVELS)


class _Metadata(BaseModel):
    game_id: str
    baseline_actions: list[float]


def check_figures(dataset: Dataset, options: Options, tables: Tables, report: VerifyReport) -> None:
    rows = dataset.records("games", _GameRow)
    level_counts = {(row.game, row.seed): row.levels for row in rows if row.levels}
    baselines = figures_from(tables.attempts(), level_counts, options.rule).baselines
    if options.format == 1:  # its solve rates took a run that a fault cut short for a failure
        for baseline in baselines:
            baseline.cut_short = []
    games = [GameSummary(*game, None, levels) for game, levels in by_game(baselines).items()]
    report.checked["baselines recomputed"] += len(baselines)
    report.differences += row_differences(dataset, "baselines", baselines)
    report.differences += row_differences(dataset, "games", games)
    for game in games:
        if path := game.metadata_path:
            stated = dataset.document(path, _Metadata)
            recomputed = _Metadata.model_validate(metadata_of(game))
            report.add(figure_difference(path, stated.model_dump(), recomputed.model_dump()))


def row_differences(dataset: Dataset, table: str, items: Sequence[object]) -> Iterator[Difference]:
    # Whether a game was installed is a fact about the exporter, which nothing here can show.
    columns = [column for column in dataset.tables[table].columns if column.name != "installed"]
    recomputed: dict[str, Record] = {
        dataset.describe_row(table, row): row for row in as_records(columns, items)
    }
    for row in dataset.csv_rows(table):
        key = dataset.describe_row(table, row)
        if key not in recomputed:
            yield Difference(f"{table}.csv, {key}", "it is there twice, or nothing gives it")
        elif difference := figure_difference(f"{table}.csv, {key}", row, recomputed.pop(key)):
            yield difference
    for key in recomputed:
        yield Difference(f"{table}.csv, {key}", "it is missing")
