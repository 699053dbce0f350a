"""The figures behind a chart, as they are written beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from studyplatform.results.formats import MISSING, count, span
from studyplatform.results.games import GameResults
from studyplatform.scoring.comparison import Estimate
from studyplatform.scoring.levels import LevelFigures


@dataclass(frozen=True)
class TextCell:
    """Words where a figure would stand, such as the reason that there is none."""

    words: str

    def __str__(self) -> str:
        return self.words


type Cell = str | TextCell


@dataclass(frozen=True)
class ChartRow:
    heading: str
    cells: Sequence[Cell]
    game: GameResults | None = None  # what the row is about, so that a page can link to it
    level: int | None = None


@dataclass(frozen=True)
class ChartTable:
    columns: Sequence[str]  # the first is over the rows' headings
    rows: Sequence[ChartRow]

    def markdown(self) -> str:
        lines: list[Sequence[Cell]] = [self.columns, ["---", *["--:"] * (len(self.columns) - 1)]]
        lines += [[row.heading, *row.cells] for row in self.rows]
        written = (" | ".join(str(cell).replace("|", r"\|") for cell in line) for line in lines)
        return "".join(f"| {line} |\n" for line in written)


def baseline(figures: LevelFigures) -> Cell:
    if figures.baseline is not None:
        return count(figures.baseline)
    return TextCell("needs 2 finishers" if figures.n_completed else "no finisher")


def median_interval(figures: LevelFigures) -> Cell:
    return span(figures.interval) if figures.interval else TextCell(figures.interval_note)


def km_median(figures: LevelFigures) -> Cell:
    if figures.km_median is not None:
        return count(figures.km_median)
    return TextCell("never reached") if figures.n_reached else MISSING


def quartiles(figures: LevelFigures) -> Cell:
    return " / ".join(map(count, figures.quartiles)) if figures.quartiles else MISSING


def out_of(part: int, whole: int) -> Cell:
    return f"{part:,} of {whole:,}"


def estimate(found: Estimate | None, write: Callable[[float], str], why_none: str) -> list[Cell]:
    """Its value and its interval."""
    if found is None:
        return [MISSING, TextCell(why_none)]
    interval = span(found.interval, write) if found.interval else TextCell("too few finishers")
    return [write(found.value), interval]
