"""Intervals for a chance, from how often it came up."""

import math
from statistics import NormalDist

from studyplatform.scoring.baselines import Interval

Z_95 = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: int, trials: int) -> Interval | None:
    """Wilson's 95% score interval. None with no trials."""
    _require_possible(successes, trials)
    return wilson_around(successes / trials, trials) if trials else None


def wilson_around(share: float, trials: float) -> Interval:
    """The same from the share itself, for an effective number of trials that need not be whole."""
    centre = (share * trials + Z_95**2 / 2) / (trials + Z_95**2)
    half = Z_95 * math.sqrt(share * (1 - share) * trials + Z_95**2 / 4) / (trials + Z_95**2)
    return Interval(centre - half if share else 0.0, centre + half if share < 1 else 1.0)


def clopper_pearson_upper(successes: int, trials: int, confidence: float = 0.95) -> float:
    """The exact one-sided bound: any larger chance would seldom give so few successes.

    With no successes it is near 3 / trials. With no trials nothing is known, and it is 1.
    """
    _require_possible(successes, trials)
    if not 0 < confidence < 1:
        raise ValueError("the confidence must lie between 0 and 1")
    if successes == trials:
        return 1.0
    low, high = 0.0, 1.0
    while low < (middle := (low + high) / 2) < high:
        if _chance_of_at_most(successes, trials, middle) > 1 - confidence:
            low = middle
        else:
            high = middle
    return high


def _require_possible(successes: int, trials: int) -> None:
    if not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes in {trials} trials is impossible")


def _chance_of_at_most(successes: int, trials: int, chance: float) -> float:
    """The binomial distribution function, by logarithms since its factors overflow."""
    hit, miss, orders = math.log(chance), math.log1p(-chance), math.lgamma(trials + 1)
    return math.fsum(
        math.exp(
            orders
            - math.lgamma(k + 1)
            - math.lgamma(trials - k + 1)
            + k * hit
            + (trials - k) * miss
        )
        for k in range(successes + 1)
    )
