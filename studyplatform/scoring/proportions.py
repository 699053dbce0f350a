"""Intervals for a chance, from how often it came up.

Web processes do not load SciPy, so what pages work out is written out in this package, and
tests/scoring holds each such formula to SciPy's.
"""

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
    # Here, so that web and engine processes, which never ask for it, do not pay for loading it.
    from scipy.special import betaincinv  # noqa: PLC0415

    return float(betaincinv(successes + 1, trials - successes, confidence))


def _require_possible(successes: int, trials: int) -> None:
    if not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes in {trials} trials is impossible")
