"""Order statistics, and the interval for a median that assumes nothing of the distribution."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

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
