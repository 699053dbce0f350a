"""The figures behind a chart, as they are written beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from studyplatform.results.formats import MISSING, count, span
from studyplatform.results.games import GameResults
from studyplatform.scoring.baselines import Interval, Rule
from studyplatform.scoring.comparison import Estimate
from studyplatform.scoring.estimates import ESTIMATED_RULES
from studyplatform.scoring.figures import LevelRuns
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


def about_estimates(rule: Rule = Rule.UPPER_MEDIAN) -> str:
    """In plain words, for wherever estimates are shown."""
    if rule not in ESTIMATED_RULES:
        return (
            f"There is no estimate under the rule “{rule.label}”, because the fewest actions keep "
            "falling as a study grows."
        )
    what = (
        "The estimate is the baseline that an unlimited study would give. It also draws on the "
        "other levels and on how the same people played elsewhere, so a level with few finishers "
        "gets a wide interval rather than none."
    )
    if rule == Rule.MEAN:
        return what
    return (
        f"{what} It tends to be lower than the baseline, because an upper median takes the higher "
        "of the middle two counts, and slow runs lie further from the middle than quick ones."
    )


def level_estimate(level: LevelRuns) -> Cell:
    if level.estimate:
        return count(level.estimate.estimate)
    if level.rule not in ESTIMATED_RULES:
        return TextCell("not for this rule")
    # A table that an older version stored has none until it is stored again.
    return TextCell("being computed" if level.n_completed else "no finisher")


def estimate_interval(level: LevelRuns) -> Cell:
    return span(Interval(level.estimate.low, level.estimate.high)) if level.estimate else MISSING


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
