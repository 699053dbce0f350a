"""Figures that may be missing, each with the reason."""

from collections.abc import Callable

from studyplatform.analysis.charts.table import Cell, Remark
from studyplatform.analysis.results.formats import MISSING, count, span
from studyplatform.scoring.comparison import Estimate
from studyplatform.scoring.levels import LevelFigures


def baseline(figures: LevelFigures) -> Cell:
    if figures.baseline is not None:
        return count(figures.baseline)
    return Remark("needs 2 finishers" if figures.n_completed else "no finisher")


def median_interval(figures: LevelFigures) -> Cell:
    return span(figures.interval) if figures.interval else Remark(figures.interval_note)


def km_median(figures: LevelFigures) -> Cell:
    if figures.km_median is not None:
        return count(figures.km_median)
    return Remark("never reached") if figures.n_reached else MISSING


def quartiles(figures: LevelFigures) -> Cell:
    return " / ".join(map(count, figures.quartiles)) if figures.quartiles else MISSING


def out_of(part: int, whole: int) -> Cell:
    return f"{part:,} of {whole:,}"


def estimate(found: Estimate | None, write: Callable[[float], str], why_none: str) -> list[Cell]:
    """Its value and its interval."""
    if found is None:
        return [MISSING, Remark(why_none)]
    interval = span(found.interval, write) if found.interval else Remark("too few finishers")
    return [write(found.value), interval]
