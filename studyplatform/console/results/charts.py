"""Geometry for the small pictures on the results page and the monitor. Templates draw it as SVG."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from studyplatform.results.formats import percent, span
from studyplatform.scoring.baselines import Interval

_MARGIN = 3  # per cent of the width, so that marks at the ends are whole
_MAX_RADIUS = 9


@dataclass(frozen=True)
class Dot:
    x: float  # per cent
    radius: float
    actions: int
    runs: int


@dataclass(frozen=True)
class LogScale:
    """Action counts are skewed: one slow run would squash the rest on a linear axis."""

    top: int

    @classmethod
    def covering(cls, counts: Iterable[int]) -> "LogScale":
        highest = max([10, *counts])
        return cls(next(tick for tick in _round_numbers() if tick >= highest))

    def x(self, actions: float) -> float:
        share = math.log(max(actions, 1)) / math.log(self.top)
        return round(_MARGIN + share * (100 - 2 * _MARGIN), 2)

    @property
    def ticks(self) -> list[tuple[int, float]]:
        return [(tick, self.x(tick)) for tick in _round_numbers() if tick <= self.top]

    def dots(self, counts: Iterable[int]) -> list[Dot]:
        """A dot per distinct count, larger where more runs share it."""
        return [
            Dot(self.x(actions), round(min(_MAX_RADIUS, 2.4 + math.sqrt(runs)), 1), actions, runs)
            for actions, runs in sorted(Counter(counts).items())
        ]


@dataclass(frozen=True)
class Segment:
    style: str
    x: float  # per cent
    width: float


def stack(whole: int, **parts: int) -> list[Segment]:
    """A bar of these parts end to end, on a scale whose full width is `whole`."""
    segments, x = [], 0.0
    for style, count in parts.items():
        if count:
            width = 100 * count / whole
            segments.append(Segment(style, round(x, 2), round(width, 2)))
            x += width
    return segments


def _round_numbers() -> list[int]:
    return [step * 10**power for power in range(10) for step in (1, 3)]


@dataclass(frozen=True)
class Rate:
    """A share with its interval: in words, and in per cent of a strip's width."""

    share: float | None
    interval: Interval | None = None

    def __str__(self) -> str:
        return percent(self.share)

    @property
    def span(self) -> str:
        return span(self.interval, percent) if self.interval else ""

    @property
    def x(self) -> float:
        return round(100 * (self.share or 0), 1)

    @property
    def ends(self) -> list[float]:
        return [round(100 * end, 1) for end in self.interval or ()]
