"""What each level's baseline would be in an unlimited study, and how far that may be off.

All is in log actions. Each level gets a smooth median, and then borrows from people and levels.
"""

import functools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyplatform.scoring.baselines import Rule

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type LevelId = tuple[Hashable, int]  # a game, and the level's number from 1
type Finishers = Mapping[Hashable, int]  # actions, by the person who took them

Z = NormalDist().inv_cdf(0.975)
# The fewest actions keep falling as a study grows, towards a floor that no sample can bound.
ESTIMATED_RULES = (Rule.UPPER_MEDIAN, Rule.MEAN)

# What ARC Prize Foundation's human study shows. Each is only a start, which a study soon outweighs.
SPREAD = 0.54  # the standard deviation of log actions on a level
SKEW, SKEW_DOUBT = 0.09, 0.04  # how many of those the mean lies above the median
CORRELATION = 0.2  # between one person's levels
FIRST_LEVEL, GROWTH = 3.4, 0.55  # the median on level k is about FIRST_LEVEL + GROWTH × log k
BETWEEN = 0.5  # the standard deviation of medians between games, and between a game's levels

_SPREAD_WEIGHT = 3  # the study's usual spread counts as this many finishers of each level
_CORRELATION_WEIGHT = 200  # pairs of levels
_BETWEEN_WEIGHT = 4  # levels or games


class LevelEstimate(NamedTuple):
    estimate: float
    low: int  # of the 95% interval, in whole actions
    high: int


@dataclass(frozen=True, eq=False)
class Estimates:
    """Every level of each game in which someone completed a level."""

    places: Mapping[LevelId, int]  # in the arrays
    finishers: Ints
    log_baselines: Floats
    covariance: Floats  # of their errors

    def of(self, game: Hashable, level: int) -> LevelEstimate | None:
        """None if nobody finished the level: other levels alone are too little to print."""
        place = self.places.get((game, level))
        if place is None or not self.finishers[place]:
            return None
        middle, reach = self.log_baselines[place], Z * math.sqrt(self.covariance[place, place])
        low, high = math.floor(math.exp(middle - reach)), math.ceil(math.exp(middle + reach))
        return LevelEstimate(round(math.exp(middle), 1), max(1, low), high)


def estimate_levels(
    levels: Mapping[LevelId, Finishers], rule: Rule = Rule.UPPER_MEDIAN
) -> Estimates:
    """Give every level of a game, finished or not. The order of the input does not matter."""
    played = {game for (game, _), finishers in levels.items() if finishers}
    ids = sorted((each for each in levels if each[0] in played), key=lambda x: (str(x[0]), x[1]))
    if not ids or rule not in ESTIMATED_RULES:
        return Estimates({}, np.zeros(0, np.int64), np.zeros(0), np.zeros((0, 0)))
    sample = _Sample(ids, [levels[each] for each in ids])
    spreads = _spreads(sample)
    own, covariance = (_means if rule == Rule.MEAN else _medians)(sample, spreads)
    luck, shared = _luck_of_the_draw(sample, spreads)
    middle, covariance = _pooled(sample, own - luck, covariance + shared)
    for place, logs in enumerate(sample.logs):
        if len(logs) >= 4:  # other levels must not move it past everyone who played this one
            middle[place] = middle[place].clip(logs[0], logs[-1])
    return Estimates({each: n for n, each in enumerate(ids)}, sample.sizes, middle, covariance)


def spreads_of(levels: Mapping[LevelId, Finishers]) -> Floats:
    """What the estimates take each level's standard deviation to be, in the order given."""
    if not any(levels.values()):
        return np.full(len(levels), SPREAD)
    return _spreads(_Sample(list(levels), list(levels.values())))


class _Sample:
    def __init__(self, ids: Sequence[LevelId], levels: Sequence[Finishers]) -> None:
        games: dict[Hashable, int] = {}
        people: dict[Hashable, int] = {}
        self.games = np.array([games.setdefault(game, len(games)) for game, _ in ids])
        self.numbers = np.array([number for _, number in ids])
        self.sizes = np.array([len(level) for level in levels])
        self.same_game = self.games[:, np.newaxis] == self.games
        # One entry for each finish. A level can be won with no action of its own.
        self.level = np.repeat(np.arange(len(ids)), self.sizes)
        self.person = np.array([people.setdefault(x, len(people)) for y in levels for x in y])
        self.log = np.log(np.maximum([x for level in levels for x in level.values()], 1.0))
        self.logs = [np.sort(each) for each in np.split(self.log, self.sizes.cumsum()[:-1])]
        self.weights = [_weights(len(logs)) for logs in self.logs]

    def mean_of(self, values: Floats) -> Floats:
        """By level, and 0 where nobody finished."""
        return np.bincount(self.level, values, len(self.sizes)) / np.maximum(self.sizes, 1)

    def weighted(self, name: str) -> tuple[Floats, Floats, Floats]:
        """For each level, one of its `_Weights`: the sum, its `lean` and its `variance`."""
        sums = [getattr(weights, name) for weights in self.weights]
        rows = [(x.weights @ y, x.lean, x.variance) for x, y in zip(sums, self.logs, strict=True)]
        value, lean, variance = np.array(rows).T
        return value, lean, variance


class _WeightedSum(NamedTuple):
    """Of sorted values that are distributed as z + skew × z², with z standard normal."""

    weights: Floats
    lean: float  # what a unit of skew adds to it
    variance: float


class _Weights(NamedTuple):
    middle: _WeightedSum  # nearly the mean of a few values, and nearly the median of many
    spread: _WeightedSum  # the slope of the values against normal scores
    skew: _WeightedSum  # how far `middle` lies above the median


@functools.lru_cache(maxsize=256)
def _weights(n: int) -> _Weights:
    if n == 0:
        return _Weights(*[_WeightedSum(np.zeros(0), 0, 0)] * 3)
    share = (np.arange(1, n + 1) - 0.375) / (n + 0.25)  # Blom's plotting positions
    z = np.array([NormalDist().inv_cdf(each) for each in share.tolist()])
    stretch = np.exp(z * z / 2)
    # The usual large-sample moments of sorted values, scaled so that they are exact for the mean.
    wobble = share * (1 - share) * stretch**2
    z_squared = z * z + wobble * (n - z @ z) / wobble.sum()

    def variance(weights: Floats) -> float:
        below = weights * stretch * share
        return float((weights * stretch * (1 - share)) @ (2 * below.cumsum() - below))

    def bell(sharpness: float) -> Floats:
        heights = (4 * share * (1 - share)) ** sharpness
        return np.asarray(heights / heights.sum())

    median = np.bincount([(n - 1) // 2, n // 2], minlength=n) / 2
    middle, slope = bell(n / 10), bell(math.sqrt(n) / 10) * z
    sums = middle, slope / (slope @ z) if n > 1 else slope, middle - median
    unit = n * variance(np.full(n, 1 / n))
    return _Weights(*(_WeightedSum(w, w @ z_squared, variance(w) / unit) for w in sums))


def _spreads(sample: _Sample) -> Floats:
    """Each level's standard deviation, drawn towards the study's usual one."""
    own, _, variance = sample.weighted("spread")
    squares = own**2 / (1 + variance)
    evidence = np.divide(0.5, variance, out=np.zeros_like(own), where=sample.sizes > 1)
    trust = evidence / (evidence + _SPREAD_WEIGHT + 2)
    usual = (trust @ squares + 2 * SPREAD**2) / (trust.sum() + 2)
    return np.sqrt((_SPREAD_WEIGHT * usual + evidence * squares) / (_SPREAD_WEIGHT + evidence))


def _medians(sample: _Sample, spreads: Floats) -> tuple[Floats, Floats]:
    """A smooth middle, less what the study's skew adds to it. All levels share that doubt."""
    middle, lean, variance = sample.weighted("middle")
    excess, excess_lean, excess_variance = sample.weighted("skew")
    worth = np.divide(excess_lean, excess_variance, out=0 * excess, where=sample.sizes > 2)
    precision = worth @ excess_lean + SKEW_DOUBT**-2
    skew = (worth @ (excess / spreads) + SKEW / SKEW_DOUBT**2) / precision
    shift = spreads * lean
    covariance = np.diag(spreads**2 * variance) + np.outer(shift, shift) / precision
    return middle - skew * shift, covariance


def _means(sample: _Sample, spreads: Floats) -> tuple[Floats, Floats]:
    """The log of a mean falls short by half its variance. Its spread may be beyond log-normal."""
    actions = np.exp(sample.log)
    means = np.maximum(sample.mean_of(actions), 1)
    seen = sample.mean_of((actions / means[sample.level] - 1) ** 2)
    variance = np.maximum(seen, np.expm1(spreads**2)) / np.maximum(sample.sizes, 1)
    return np.log(means) + np.log1p(variance) / 2, np.diag(variance)


def _luck_of_the_draw(sample: _Sample, spreads: Floats) -> tuple[Floats, Floats]:
    """How much slower each level's finishers were in other games, and the errors they share."""
    sizes, level = np.maximum(sample.sizes, 1), sample.level
    telling = (sample.sizes[level] > 1).astype(float)
    scale = np.sqrt(sizes / np.maximum(sizes - 1, 1)) / spreads
    slowness = (sample.log - sample.mean_of(sample.log)[level]) * scale[level]
    game_count = sample.games.max() + 1
    runs, run = np.unique(sample.person * game_count + sample.games[level], return_inverse=True)
    player = runs // game_count

    def pairs(values: Floats) -> Floats:
        """The sums of products of one person's values: within a game, and across games."""
        in_run = (np.bincount(run, values) ** 2).sum()
        in_all = (np.bincount(sample.person, values) ** 2).sum()
        return np.array([in_run - values @ values, in_all - in_run])

    prior = _CORRELATION_WEIGHT
    within, across = ((pairs(slowness) + prior * CORRELATION) / (pairs(telling) + prior)).tolist()
    within = min(max(within, 0), 0.8)
    across = min(max(across, 0), within)

    levels_in_run = np.bincount(run, telling)
    noise = levels_in_run * (within - across) + 1 - within
    total, weight = np.bincount(run, slowness) / noise, levels_in_run / noise
    total, weight = (np.bincount(player, each)[player] - each for each in (total, weight))
    luck = sample.mean_of((across * total / (across * weight + 1))[run])
    # Late levels are finished by stronger players in any study. That is selection, and no luck.
    usual = np.bincount(sample.numbers, luck * sample.sizes)
    luck -= (usual / np.maximum(np.bincount(sample.numbers, sample.sizes), 1))[sample.numbers]

    finished = np.zeros((len(sizes), sample.person.max() + 1), np.float32)
    finished[level, sample.person] = 1
    shared = np.where(sample.same_game, within, across) * (finished @ finished.T)
    np.fill_diagonal(shared, 0)
    return spreads * luck, shared * np.outer(spreads / sizes, spreads / sizes)


def _pooled(sample: _Sample, own: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Draws each level towards its game and its position: Gaussian empirical Bayes."""
    seen = sample.sizes > 0
    position = np.log(sample.numbers)
    expected = FIRST_LEVEL + GROWTH * position
    surprise = np.where(seen, own - expected, 0)
    in_game = sample.same_game @ seen.astype(float)
    of_game = sample.same_game @ surprise / in_game
    of_level = np.where(seen, surprise - of_game, 0)
    free = seen * (1 - 1 / in_game)
    weight = _BETWEEN_WEIGHT
    excess = of_level @ of_level - (1 - CORRELATION) * free @ covariance.diagonal()
    usual = max((excess + weight * BETWEEN**2) / (free.sum() + weight), 0.04)
    # A level or game that stands out is taken to be unlike the rest, and is drawn in less.
    levels = (weight * usual + np.where(seen, of_level**2 / free.clip(0.5), usual)) / (weight + 1)
    games = (weight * BETWEEN**2 + (of_game - np.median(of_game)) ** 2) / (weight + 1)
    centred = position - position.mean()
    prior = 4 + 0.1 * np.outer(centred, centred) + sample.same_game * games + np.diag(levels)
    gain = np.linalg.solve((prior + covariance)[np.ix_(seen, seen)], prior[seen]).T
    return expected + gain @ surprise[seen], prior - gain @ prior[seen]
