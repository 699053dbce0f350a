"""The people behind one game's baselines: where an agent stands among them, and how they score."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.scores import ScoreRule, game_score


class HumanRun(NamedTuple):
    participant: int  # from 0, and the same in every game
    levels: Sequence[LevelCount]
    cut_short: bool = False  # by a fault, so it makes baselines but has no score


class Finish(NamedTuple):
    actions: int
    participant: int


class OwnScore(NamedTuple):
    participant: int
    score: float | None  # none if a level that they completed has no baseline without them


def percentile(ahead_of: int, level_with: int, among: int) -> float | None:
    """The share of people who did worse, with ties counted as half."""
    return 100 * (ahead_of + level_with / 2) / among if among else None


class People:
    def __init__(self, runs: Iterable[HumanRun], rule: Rule) -> None:
        self.runs, self.rule = list(runs), rule
        self._finishes: dict[int, list[Finish]] = defaultdict(list)
        self._reached: dict[int, int] = defaultdict(int)
        self._own_scores: dict[tuple[ScoreRule, int], list[OwnScore]] = {}
        for run in self.runs:
            for count in run.levels:
                self._reached[count.level] += 1
                if count.completed:
                    self._finishes[count.level].append(Finish(count.actions, run.participant))
        for finishes in self._finishes.values():
            finishes.sort()

    def finishes(self, level: int) -> Sequence[Finish]:
        """The fewest actions first."""
        return self._finishes.get(level, [])

    def reached(self, level: int) -> int:
        return self._reached.get(level, 0)

    def percentile_of(self, count: LevelCount) -> float | None:
        """Among those who reached the level. All who did not finish it share the last place."""
        taken = [finish.actions for finish in self.finishes(count.level)]
        reached = self.reached(count.level)
        unfinished = reached - len(taken)
        if not count.completed:
            return percentile(0, unfinished, reached)
        slower = sum(actions > count.actions for actions in taken)
        return percentile(slower + unfinished, taken.count(count.actions), reached)

    def own_scores(self, rule: ScoreRule, level_count: int) -> list[OwnScore]:
        """Each run's, against the baselines that everyone else makes."""
        if (rule, level_count) not in self._own_scores:
            self._own_scores[rule, level_count] = [
                OwnScore(run.participant, self._own_score(run, rule, level_count))
                for run in self.runs
                if not run.cut_short
            ]
        return self._own_scores[rule, level_count]

    def _own_score(self, run: HumanRun, rule: ScoreRule, level_count: int) -> float | None:
        completed = [count for count in run.levels if count.completed]
        baselines = [0] * level_count  # a level that was not completed needs none
        for place, count in enumerate(completed[:level_count]):
            finishes = self.finishes(count.level)
            baseline = self.rule.apply(taken for taken, who in finishes if who != run.participant)
            if baseline is None:
                return None
            baselines[place] = math.floor(baseline + 0.5)  # whole, as an agent's are
        return game_score(rule, baselines, [count.actions for count in completed])
