"""The score that an agent would get against the baselines of an unlimited study.

A score squares the baseline and caps it, so even baselines that are right on average give a score
that is not. We add more of the estimates' error to see which way it pushes, and extrapolate back to
none (SIMEX). Doing all that again on redrawn estimates gives the interval.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from studyplatform.scoring.baselines import Interval
from studyplatform.scoring.estimates import Estimates, Floats
from studyplatform.scoring.scores import WEIGHTED_RULES, ScoreRule

SEED = 0
DRAWS = 400
_INNER_DRAWS = 16
_EXTRAPOLATION_DRAWS = 2000
# The draws take the spreads and the skew as known. In simulation this makes up for it.
_WIDENING = 1.25


@dataclass(frozen=True, eq=False)
class PopulationScore:
    """Of one game, or the mean of several. Scores from one `Population` share their draws."""

    unbounded: float  # games are averaged before the bounds apply, or their errors would not cancel
    draws: Floats
    most: float  # what the levels that were completed can give

    @classmethod
    def mean_of(cls, games: Iterable["PopulationScore | None"]) -> "PopulationScore":
        """As in the official total, a game with no score counts 0."""
        scores = [game or _NOTHING for game in games] or [_NOTHING]
        return cls(
            sum(each.unbounded for each in scores) / len(scores),
            np.mean([each.draws for each in scores], axis=0),
            sum(each.most for each in scores) / len(scores),
        )

    @property
    def score(self) -> float:
        return min(max(self.unbounded, 0.0), self.most)

    @cached_property
    def errors(self) -> Floats:
        bounded = self.draws.clip(0, self.most)
        return _WIDENING * (bounded - bounded.mean())

    @property
    def interval(self) -> Interval:
        low, high = _around(self.score, self.errors)
        # Where many draws are at the cap, the true score may well be.
        high = max(high, float(np.percentile(self.draws, 97.5)))
        return Interval(max(low, 0.0), min(high, self.most))

    def interval_of_lead_over(self, other: "PopulationScore") -> Interval:
        return _around(self.score - other.score, self.errors - other.errors)


_NOTHING = PopulationScore(0, np.zeros(DRAWS), 0)


def _around(value: float, errors: Floats) -> Interval:
    low, high = np.percentile(errors, [2.5, 97.5]).tolist()
    return Interval(value + min(low, 0), value + max(high, 0))


class Population:
    """Scores runs against one study's estimates."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates

    @cached_property
    def _errors(self) -> Floats:
        """By draw and level, in opposite pairs."""
        covariance = self.estimates.covariance
        # Unlike Generator, RandomState promises the same numbers in every version of numpy.
        chance = np.random.RandomState(SEED)
        half = chance.standard_normal((len(covariance), _EXTRAPOLATION_DRAWS // 2))
        half = (np.linalg.cholesky(covariance + 1e-9 * np.eye(len(covariance))) @ half).T
        return np.stack([half, -half], axis=1).reshape(_EXTRAPOLATION_DRAWS, -1)

    def game_score(
        self, rule: ScoreRule, game: Hashable, level_count: int, completed: Sequence[int]
    ) -> PopulationScore | None:
        """None if nobody completed a level of the game. `completed` is as in `level_scores`."""
        known = self.estimates.places
        if (game, 1) not in known or len(completed) > level_count:
            return None
        if any((game, level + 1) not in known for level in range(len(completed))):
            return None
        # A level that took no action of its own scores 0, as in the toolkit.
        numbers = [number for number, actions in enumerate(completed, start=1) if actions > 0]
        places = [known[game, number] for number in numbers]
        is_weighted = rule in WEIGHTED_RULES
        weights = np.arange(1, level_count + 1) if is_weighted else np.ones(level_count)
        weights = weights[np.array(numbers, int) - 1] / weights.sum()
        most = (200 if rule == ScoreRule.LINEAR else 100) * float(weights.sum())

        def score(log_ratios: Floats) -> Floats:
            return np.minimum(_level_scores(rule, np.exp(log_ratios)) @ weights, most)

        def corrected(log_ratios: Floats, errors: Floats) -> Floats:
            once, twice = (score(log_ratios[:, np.newaxis] + errors * k) for k in (1, 2**0.5))
            return np.asarray(3 * score(log_ratios) - 3 * once.mean(axis=1) + twice.mean(axis=1))

        errors = self._errors[:, places]
        taken = np.log([completed[number - 1] for number in numbers])
        log_ratios = self.estimates.log_baselines[places] - taken
        # Less the variance, so that the draws' squares are centred where the estimates' are.
        redrawn = log_ratios - self.estimates.covariance[places, places] + errors[:DRAWS]
        return PopulationScore(
            float(corrected(log_ratios[np.newaxis], errors)[0]),
            corrected(redrawn, errors[-_INNER_DRAWS:]),
            most,
        )


def _level_scores(rule: ScoreRule, ratios: Floats) -> Floats:
    """`scores.level_score`, for many ratios of baseline to actions at once."""
    match rule:
        case ScoreRule.RHAE:
            return np.minimum(100 * ratios**2, 115)
        case ScoreRule.RHAE_100:
            return np.minimum(100 * ratios**2, 100)
        case ScoreRule.PREVIEW:
            return np.minimum(100 * ratios, 100)
        case ScoreRule.LINEAR:
            return np.maximum(0, 100 * (2 - 1 / ratios))
