"""How many finishers a level needs for a narrow interval, judged from a pilot."""

import bisect
import math
from collections.abc import Sequence
from statistics import NormalDist, stdev

from studyplatform.scoring.baselines import FEWEST_FOR_INTERVAL
from studyplatform.scoring.proportions import Z_95

MOST_FINISHERS = 100_000
_NORMAL = NormalDist()
_Z_EACH_SIDE = _NORMAL.inv_cdf(0.9)  # each end fails one study in ten, so both hold in about 80%


def finishers_needed(pilot: Sequence[int], margin: float) -> int | None:
    """Finishers in all, for about four chances in five of an interval within ±`margin` (0 to 1).

    Counts are taken to be log-normal, with the pilot's spread. None if the pilot has fewer than
    six finishers, or if more than `MOST_FINISHERS` would be needed.
    """
    if not 0 < margin < 1:
        raise ValueError("the margin must lie between 0 and 1")
    if len(pilot) < FEWEST_FOR_INTERVAL:
        return None
    spread = stdev(math.log(max(count, 1)) for count in pilot)
    if not spread:
        return FEWEST_FOR_INTERVAL
    sizes = range(FEWEST_FOR_INTERVAL, MOST_FINISHERS + 1)
    limit = math.log1p(margin) / spread
    index = bisect.bisect_left(sizes, True, key=lambda n: _likely_reach(n) <= limit)
    return sizes[index] if index < len(sizes) else None


def participants_needed(finishers: int, finished_so_far: int, participants_so_far: int) -> int:
    """Participants in all, if they go on finishing the level at the rate seen so far."""
    return -(-finishers * participants_so_far // finished_so_far)


def _likely_reach(n: int) -> float:
    """How far from the median an end of the interval lies at worst, in standard deviations."""
    ranks = Z_95 * math.sqrt(n) / 2 + 0.5
    # The share of the population between two ranks is nearly a gamma variable (Wilson–Hilferty).
    gap = ranks * (1 - 1 / (9 * ranks) + _Z_EACH_SIDE / (3 * math.sqrt(ranks))) ** 3
    return _NORMAL.inv_cdf(min(0.5 + gap / (n + 1), 0.999))
