from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Model, QuerySet

from studyplatform.analysis.exports.columns import Column, as_csv
from studyplatform.studies.models import Study

_PAGE = 500


@dataclass(frozen=True)
class Table[Row]:
    description: str
    columns: Sequence[Column[Row]]
    rows: Callable[[Study, bool], Iterable[Row]]

    def csv(self, study: Study, *, simulated: bool = False) -> Iterator[str]:
        return as_csv(self.columns_for(simulated=simulated), self.rows(study, simulated))

    def columns_for(self, *, simulated: bool) -> list[Column[Row]]:
        marker = Column[Row]("simulated", "True if programs played.", lambda _: simulated)
        return [*self.columns, marker]


def paged[Row: Model](rows: QuerySet[Row]) -> Iterator[Row]:
    """Page by page, holding no cursor open while a slow download drains."""
    last = 0
    while page := list(rows.filter(pk__gt=last).order_by("pk")[:_PAGE]):
        yield from page
        last = page[-1].pk
