"""The Kaplan–Meier estimate, which also counts the attempts that ended unfinished."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction


def survival_curve(
    finished: Iterable[int], unfinished: Iterable[int]
) -> Iterator[tuple[int, Fraction]]:
    """At each count at which someone finished, the estimated share who need more.

    Someone who gave up after n actions had not finished in n, so is still at risk there.
    """
    finishes, exits = Counter(finished), Counter(unfinished)
    at_risk = finishes.total() + exits.total()
    survival = Fraction(1)
    for count in sorted(finishes | exits):
        if finishes[count]:
            survival *= Fraction(at_risk - finishes[count], at_risk)
            yield count, survival
        at_risk -= finishes[count] + exits[count]


def km_median(finished: Iterable[int], unfinished: Iterable[int]) -> int | None:
    """The first count with survival strictly below one half: the upper median if all finish.

    Fractions, because a product of floats lands just under one half at many even sample sizes.
    """
    curve = survival_curve(finished, unfinished)
    return next((count for count, survival in curve if survival < Fraction(1, 2)), None)
