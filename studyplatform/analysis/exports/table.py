"""A table: its columns, and where its rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from studyplatform.analysis.attempts import attempts_in
from studyplatform.analysis.exports.columns import BOOLEAN, Column, as_csv
from studyplatform.analysis.exports.extract import Batch, Extract
from studyplatform.analysis.exports.summary import GameSummary, summarise
from studyplatform.analysis.task_results.sets import SetResults, results_in
from studyplatform.scoring.baselines import Rule
from studyplatform.studies.models import Study


@dataclass(frozen=True, kw_only=True)
class Table[Row](ABC):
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
        return [*(column.for_public() if public else column for column in self.columns), marker]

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
