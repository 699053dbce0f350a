"""The score that an agent would get against the baselines of an unlimited study.

A score squares the baseline and caps it, so even baselines that are right on average give a score
that is not. We add more of the estimates' error to see which way it pushes, and extrapolate back to
none (SIMEX). Doing the like on redrawn estimates gives the interval.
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
# The draws take the spreads as known and the errors as normal. In simulation this makes up for it.
_WIDENING = 1.3
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class PopulationScore:
    """Of one game, or the mean of several. Scores from one `Population` share their draws."""

    unbounded: float  # games are averaged before the bounds apply, or their errors would not cancel
    most: float  # what the levels that were completed can give
    errors: Floats  # by draw
    plain: Floats  # by draw: the score against those baselines, with no correction

    @classmethod
    def mean_of(cls, games: Iterable["PopulationScore | None"]) -> "PopulationScore":
        """As in the official total, a game with no score counts 0."""
        scores = [game or _NOTHING for game in games] or [_NOTHING]
        return cls(
            sum(each.unbounded for each in scores) / len(scores),
            sum(each.most for each in scores) / len(scores),
            np.mean([each.errors for each in scores], axis=0),
            np.mean([each.plain for each in scores], axis=0),
        )

    @property
    def score(self) -> float:
        return min(max(self.unbounded, 0.0), self.most)

    @cached_property
    def draws(self) -> Floats:
        """What the true score may be."""
        # Widened errors would reach 0, where a quick run and a slow one could not be told apart.
        draws = (self.unbounded + self.errors).clip(self.plain / 2, self.most)
        return np.where(self.plain >= self.most - _ROUNDING, self.most, draws)

    @cached_property
    def interval(self) -> Interval:
        return self.interval_of_lead_over(_NOTHING)

    def interval_of_lead_over(self, other: "PopulationScore") -> Interval:
        low, high = np.percentile(self.draws - other.draws, [2.5, 97.5]).tolist()
        lead = self.score - other.score
        return Interval(min(low, lead), max(high, lead))


_NOTHING = PopulationScore(0, 0, np.zeros(DRAWS), np.zeros(DRAWS))


class Population:
    """Scores runs against one study's estimates."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates
        self._errors: dict[Hashable, Floats] = {}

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
        levels = np.flatnonzero(completed)
        weights = np.arange(1, level_count + 1) if rule in WEIGHTED_RULES else np.ones(level_count)
        weights = weights[levels] / weights.sum()
        most = (200 if rule == ScoreRule.LINEAR else 100) * float(weights.sum())

        def score(ratios: Floats) -> Floats:
            """By draw, from ratios by level and draw."""
            return np.minimum(weights @ _level_scores(rule, ratios), most)

        baselines = np.exp(self.estimates.log_baselines[known[game, 1] + levels])
        ratios = (baselines / np.array(completed, float)[levels])[:, np.newaxis]
        errors = self._errors_in(game)[levels]
        once, twice = score(ratios * errors), score(ratios * errors ** np.sqrt(2))
        plain = float(score(ratios)[0])
        unbounded = float(3 * plain - 3 * once.mean() + twice.mean())
        if plain >= most - _ROUNDING:  # error can only have lowered it, though the curve may dip
            unbounded = max(unbounded, most)

        # The draws are extrapolated on a line. On the curve they are needlessly wide at the caps.
        redrawn = ratios * errors[:, :DRAWS]
        again = redrawn[:, np.newaxis] * errors[:, -_INNER_DRAWS:, np.newaxis]
        again = score(again.reshape(len(levels), _INNER_DRAWS * DRAWS))
        draws = 2 * once[:DRAWS] - again.reshape(_INNER_DRAWS, DRAWS).mean(axis=0)
        return PopulationScore(
            unbounded, most, _WIDENING * (draws - draws.mean()), once[:DRAWS].copy()
        )

    def _errors_in(self, game: Hashable) -> Floats:
        """As factors, by level and draw, in opposite pairs."""
        if game not in self._errors:
            covariance, first = self.estimates.covariances[game], self.estimates.places[game, 1]
            own = np.linalg.cholesky(covariance) @ _normals(SEED + 1 + first, len(covariance))
            half = own + self.estimates.shared[first : first + len(own)] @ self._shared_causes
            self._errors[game] = np.exp(np.stack([half, -half], axis=2).reshape(len(half), -1))
        return self._errors[game]

    @cached_property
    def _shared_causes(self) -> Floats:
        return _normals(SEED, self.estimates.shared.shape[1])


def _normals(seed: int, rows: int) -> Floats:
    # Unlike Generator, RandomState promises the same numbers in every version of numpy.
    return np.random.RandomState(seed).standard_normal((rows, _EXTRAPOLATION_DRAWS // 2))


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
