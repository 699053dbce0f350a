"""How far a score would move if other people had set the baselines.

Whole participants are drawn, since one person's runs of several games are not independent.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from studyplatform.scoring.baselines import Interval, Rule
from studyplatform.scoring.people import People
from studyplatform.scoring.scores import WEIGHTED_RULES, ScoreRule, level_score

DRAWS = 2000
SEED = 0

type Draws = NDArray[np.float64]  # a value for each draw


class Resampling:
    """The same draws serve every game, rule and scorecard."""

    def __init__(self, participants: int) -> None:
        self.participants = participants
        self._baselines: dict[tuple[People, int], Draws] = {}

    @cached_property
    def times_drawn(self) -> NDArray[np.uint8]:
        """By draw and participant."""
        # Unlike Generator, RandomState promises the same numbers in every version of numpy.
        chance, n = np.random.RandomState(SEED), self.participants
        times = np.empty((DRAWS, n), np.uint8)
        for draw in times:
            draw[:] = np.bincount(chance.randint(n, size=n), minlength=n)
        return times

    def baselines(self, people: People, level: int) -> Draws:
        """In whole actions, or NaN where a draw holds too few finishers."""
        if (people, level) not in self._baselines:
            self._baselines[people, level] = self._draw_baselines(people, level)
        return self._baselines[people, level]

    def game_scores(
        self, rule: ScoreRule, people: People, baselines: Sequence[float], completed: Sequence[int]
    ) -> Draws:
        """`game_score` in every draw. A level that a draw leaves with no baseline keeps its own."""
        scores = np.zeros((len(baselines), DRAWS))
        for place, (pinned, actions) in enumerate(zip(baselines, completed, strict=False)):
            drawn = np.nan_to_num(self.baselines(people, place + 1), nan=pinned)
            distinct, places = np.unique(drawn, return_inverse=True)
            scored = [level_score(rule, baseline, actions) for baseline in distinct.tolist()]
            scores[place] = np.array(scored)[places]
        if rule not in WEIGHTED_RULES:
            return np.asarray(scores.mean(axis=0))
        numbers = np.arange(1, len(baselines) + 1)
        mean = np.average(scores, axis=0, weights=numbers)
        return np.asarray(np.minimum(mean, 100 * np.average(scores > 0, axis=0, weights=numbers)))

    def _draw_baselines(self, people: People, level: int) -> Draws:
        if not (finishes := people.finishes(level)):
            return np.full(DRAWS, np.nan)
        actions = np.array([finish.actions for finish in finishes], np.float64)
        times = self.times_drawn[:, [finish.participant for finish in finishes]]
        so_far = times.cumsum(axis=1, dtype=np.int32)
        drawn = so_far[:, -1]
        if people.rule == Rule.MEAN:
            means = (times * actions).sum(axis=1) / np.maximum(drawn, 1)
            return np.where(drawn > 0, np.floor(means + 0.5), np.nan)
        place = {
            Rule.UPPER_MEDIAN: drawn // 2,
            Rule.SECOND_BEST: np.ones_like(drawn),
            Rule.BEST: np.zeros_like(drawn),
        }[people.rule]
        at_place = actions[(so_far > place[:, np.newaxis]).argmax(axis=1)]
        return np.where(drawn > place, at_place, np.nan)


def interval_of_mean(games: Sequence[Draws], score: float) -> Interval:
    """The middle 95% of the draws of the games' mean score, moved so that their median is `score`.

    Redrawn medians of few people lean one way on every level. Over many games the spread shrinks
    but the lean does not, and the draws as they fall can leave out the score itself.
    """
    draws = np.mean(games, axis=0)
    low, middle, high = np.percentile(draws, [2.5, 50, 97.5]).tolist()
    ceiling = max(score, float(draws.max()))  # and so never past the rule's cap
    return Interval(max(0.0, score - (middle - low)), min(ceiling, score + (high - middle)))
