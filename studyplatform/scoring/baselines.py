"""Rules that turn finishers' action counts into a baseline."""

from collections.abc import Iterable

UPPER_MEDIAN = "upper_median"


def upper_median(counts: Iterable[int]) -> int | None:
    """ARC Prize's rule: 10, 20, 30, 40 gives 30. With no finisher there is no baseline."""
    ordered = sorted(counts)
    return ordered[len(ordered) // 2] if ordered else None
