"""Rules that turn finishers' action counts into a baseline."""

from collections.abc import Iterable
from enum import StrEnum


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


UPPER_MEDIAN = Rule.UPPER_MEDIAN


def upper_median(counts: Iterable[int]) -> int | None:
    """ARC Prize's rule: 10, 20, 30, 40 gives 30. With no finisher there is no baseline."""
    ordered = sorted(counts)
    return ordered[len(ordered) // 2] if ordered else None
