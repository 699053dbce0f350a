"""Rules that turn finishers' action counts into a baseline."""

import functools
import math
from collections.abc import Iterable
from enum import StrEnum
from statistics import median_high
from typing import NamedTuple


class Rule(StrEnum):
    UPPER_MEDIAN = "upper_median"
    SECOND_BEST = "second_best"
    MEAN = "mean"
    BEST = "best"

    @property
    def label(self) -> str:
        return self.replace("_", " ")

    def apply(self, counts: Iterable[int]) -> float | None:
        """None if too few finished. Only a mean is ever fractional."""
        ordered = sorted(counts)
        if not ordered:
            return None
        match self:
            case Rule.UPPER_MEDIAN:
                return upper_median(ordered)
            case Rule.SECOND_BEST:
                return ordered[1] if len(ordered) > 1 else None
            case Rule.MEAN:
                whole, rest = divmod(sum(ordered), len(ordered))
                return sum(ordered) / len(ordered) if rest else whole
            case Rule.BEST:
                return ordered[0]


def upper_median[Number: float](values: Iterable[Number | None]) -> Number | None:
    """ARC Prize's rule: 10, 20, 30, 40 gives 30. With no known value there is none."""
    known = [value for value in values if value is not None]
    return median_high(known) if known else None


FEWEST_FOR_INTERVAL = 6  # with five, even the whole range covers only 93.75%


class Interval(NamedTuple):
    low: float
    high: float


def quartiles[Number: float](values: Iterable[Number]) -> tuple[Number, Number, Number] | None:
    """Observed values, `sorted(values)[n * k // 4]`, so that the second is the upper median."""
    ordered = sorted(values)
    n = len(ordered)
    return (ordered[n // 4], ordered[n // 2], ordered[3 * n // 4]) if ordered else None


def median_interval(counts: Iterable[int]) -> Interval | None:
    """Covers the true median at least 95% of the time. None under six counts."""
    ordered = sorted(counts)
    rank = interval_rank(len(ordered))
    return Interval(ordered[rank - 1], ordered[-rank]) if rank else None


@functools.lru_cache(maxsize=4096)
def interval_rank(n: int) -> int:
    """The largest k for which the k-th smallest and k-th largest of n cover 95%. Else 0.

    They miss when fewer than k values fall on one side, a binomial tail summed here in integers.
    """
    allowed = 2**n // 40
    rank, ways, tail = 0, 1, 1
    while tail <= allowed:
        rank += 1
        ways = ways * (n - rank + 1) // rank
        tail += ways
    return rank


def whole_actions(baselines: Iterable[float | None]) -> list[int]:
    """Those that are known, with halves rounded up. The toolkit refuses a mean's fraction."""
    return [math.floor(each + 0.5) for each in baselines if each is not None]
