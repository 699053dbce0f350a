"""A table: its columns, and where its rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from studyplatform.datasets.exports.allowed import PUBLIC_COLUMNS
from studyplatform.datasets.exports.extract import Batch, Extract
from studyplatform.files.columns import BOOLEAN, Column, as_csv
from studyplatform.results.attempts import Attempt, attempts_in, level_counts_in
from studyplatform.results.figures import by_game, figures_from
from studyplatform.results.tables import GameSummary
from studyplatform.results.task_results.sets import SetResults, results_in
from studyplatform.scoring.baselines import Rule
from studyplatform.studies.models import Study


def summarise(extract: Extract, attempts: Sequence[Attempt]) -> list[GameSummary]:
    figures = figures_from(attempts, level_counts_in(extract.study, attempts), extract.rule)
    return [
        GameSummary(identifier, seed, extract.installed.get(identifier), levels)
        for (identifier, seed), levels in by_game(figures.baselines).items()
    ]


@dataclass(frozen=True, kw_only=True)
class Table[Row](ABC):
    name: str
    description: str
    key: Sequence[str]  # the columns that identify a row
    columns: Sequence[Column[Row]]
    notes: str = ""

    def csv(
        self, study: Study, *, simulated: bool = False, rule: Rule = Rule.UPPER_MEDIAN
    ) -> Iterator[str]:
        """This table alone, as it stands."""
        rows = self._all_rows(Extract(study, simulated, rule=rule))
        return as_csv(self.columns_for(simulated=simulated), rows)

    def columns_for(self, *, simulated: bool, public: bool = False) -> list[Column[Row]]:
        marker = Column[Row]("simulated", "True if programs played.", lambda _: simulated, BOOLEAN)
        return [*(map(self._for_public, self.columns) if public else self.columns), marker]

    def withholds(self, column: Column[Row]) -> bool:
        """From a public dataset, in which the column is then empty."""
        return column.name not in ["simulated", *PUBLIC_COLUMNS.get(self.name, "").split()]

    def _for_public(self, column: Column[Row]) -> Column[Row]:
        if self.withholds(column):
            return replace(column, read=lambda _: None)
        return replace(column, read=column.in_public or column.read)

    @abstractmethod
    def _all_rows(self, extract: Extract) -> Iterator[Row]: ...


@dataclass(frozen=True, kw_only=True)
class RecordTable[Row](Table[Row]):
    rows: Callable[[Batch], Iterable[Row]]

    def _all_rows(self, extract: Extract) -> Iterator[Row]:
        for batch in extract.batches():
            yield from self.rows(batch)


@dataclass(frozen=True, kw_only=True)
class FigureTable[Row](Table[Row]):
    rows: Callable[[Sequence[GameSummary]], Iterable[Row]]

    def _all_rows(self, extract: Extract) -> Iterator[Row]:
        attempts = attempts_in(extract.study, simulated=extract.simulated)
        yield from self.rows(summarise(extract, attempts))


@dataclass(frozen=True, kw_only=True)
class TaskFigureTable[Row](Table[Row]):
    rows: Callable[[Extract, Sequence[SetResults]], Iterable[Row]]

    def _all_rows(self, extract: Extract) -> Iterator[Row]:
        yield from self.rows(extract, results_in(extract.study, simulated=extract.simulated))
