"""Geometry for the picture of how baselines moved. Templates draw it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from studyplatform.results.releases.queries import LevelChange

_HALF_WIDTH = 44  # per cent, which leaves room for the labels at the ends
_REACHES = (1.1, 1.25, 1.5, 2, 3, 5, 10, 100)
_FURTHEST_BAND = 3  # one wide interval must not squash every move


@dataclass(frozen=True)
class RatioScale:
    """Logarithmic, so that halving and doubling are equally far from the middle."""

    reach: float

    def x(self, ratio: float) -> float:
        ratio = min(max(ratio, 1 / self.reach), self.reach)
        return round(50 + _HALF_WIDTH * math.log(ratio, self.reach), 2)

    @property
    def ticks(self) -> list[tuple[str, float]]:
        inner = max(step for step in (1.05, *_REACHES) if step**2 <= self.reach * 1.01)
        ratios = [1 / self.reach, 1 / inner, 1, inner, self.reach]
        return [(signed_percent(100 * (ratio - 1)), self.x(ratio)) for ratio in ratios]


@dataclass(frozen=True)
class Move:
    change: LevelChange
    label: str
    x: float | None  # of the later baseline; the earlier one is at 50
    band: tuple[float, float] | None  # the earlier interval's start and width


@dataclass(frozen=True)
class Moves:
    scale: RatioScale
    games: list[list[Move]]
    moved: int
    levels: int


def moves_of(changes: Sequence[LevelChange]) -> Moves:
    ratios = [1 + change.percent / 100 for change in changes if change.percent is not None]
    ends = [end for change in changes for end in _interval_as_ratios(change) or ()]
    furthest = max(_furthest(ratios), min(_furthest(ends), _FURTHEST_BAND))
    scale = RatioScale(next((reach for reach in _REACHES if reach >= furthest), _REACHES[-1]))
    games = groupby(changes, key=lambda change: change.key[:2])
    return Moves(
        scale,
        [[_move(change, scale) for change in levels] for _, levels in games],
        moved=sum(change.has_moved for change in changes),
        levels=len(changes),
    )


def signed_percent(percent: float) -> str:
    if not percent:
        return "0"
    return f"{percent:+,.{1 if abs(percent) < 1 else 0}f}%".replace("-", "\N{MINUS SIGN}")


def _move(change: LevelChange, scale: RatioScale) -> Move:
    before, after = change.baselines
    if not before or after is None:
        label = "new" if before is None else "gone" if after is None else "up"
        return Move(change, label if change.has_moved else "", None, None)
    band = None
    if ends := _interval_as_ratios(change):
        start, end = map(scale.x, ends)
        band = (start, round(end - start, 2))
    label = signed_percent(change.percent) if change.percent else ""
    return Move(change, label, scale.x(after / before), band)


def _interval_as_ratios(change: LevelChange) -> tuple[float, float] | None:
    before, _ = change.baselines
    if not (before and change.before):
        return None
    low, high = change.before.number("ci_low"), change.before.number("ci_high")
    return None if low is None or high is None else (low / before, high / before)


def _furthest(ratios: Sequence[float]) -> float:
    return max((max(ratio, 1 / ratio) for ratio in ratios if ratio), default=1)
