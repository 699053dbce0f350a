"""The figures behind a chart, as they are written beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyplatform.analysis.results.games import GameResults


@dataclass(frozen=True)
class Remark:
    """Words where a figure would stand, such as the reason that there is none."""

    words: str

    def __str__(self) -> str:
        return self.words


type Cell = str | Remark


@dataclass(frozen=True)
class Row:
    heading: str
    cells: Sequence[Cell]
    game: GameResults | None = None  # what the row is about, so that a page can link to it
    level: int | None = None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]  # the first is over the rows' headings
    rows: Sequence[Row]

    def markdown(self) -> str:
        lines: list[Sequence[Cell]] = [self.columns, ["---", *["--:"] * (len(self.columns) - 1)]]
        lines += [[row.heading, *row.cells] for row in self.rows]
        written = (" | ".join(str(cell).replace("|", r"\|") for cell in line) for line in lines)
        return "".join(f"| {line} |\n" for line in written)
