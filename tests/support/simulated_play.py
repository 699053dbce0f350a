"""Simulated first runs that look like real ones, with the baselines of an unlimited study known.

None of the shapes is the one that the estimates assume.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from studyplatform.scoring.baselines import Rule

SHAPES = ("skewed", "heavy", "normal", "tries")
_UNLIMITED = 10_000  # people


@dataclass
class SimulatedGame:
    """`skewed` is like the real runs. `heavy` has t(4) tails. `normal` has no skew and no floor."""

    shape: str
    chance: np.random.RandomState
    agent_spread = 0.3  # of an agent's log actions, around its usual multiple of the median

    def __post_init__(self):
        chance = self.chance
        self.level_count = levels = chance.randint(6, 9)
        rising = 3.4 + 0.55 * np.log(np.arange(1, levels + 1))
        self.middle = rising + chance.normal(0, 0.47) + chance.normal(0, 0.45, levels)
        self.spread = 0.61 * np.exp(chance.normal(0, 0.25, levels))
        shortest = np.exp(self.middle - self.spread * chance.uniform(1, 2.2, levels))
        self.floor = 1 if self.shape == "normal" else np.maximum(1, shortest.round())

    def play(self, weakness):
        """By person and level: the actions, and whether they completed it. The weak give up."""
        chance, size = self.chance, (len(weakness), self.level_count)
        weakness = weakness[:, np.newaxis]
        heavy = self.shape == "heavy"
        noise = chance.standard_t(4, size) / 2**0.5 if heavy else chance.normal(size=size)
        z = 0.43 * weakness + 0.27 * chance.normal(size=weakness.shape) + 0.861 * noise
        if self.shape != "normal":
            z = np.where(z > 0, 1.15, 0.85) * z if heavy else np.expm1(0.33 * z) / 0.33
        actions = np.maximum(self.floor, np.exp(self.middle + self.spread * z.clip(max=6)).round())
        gives_up = chance.random_sample(size) < 1 / (1 + np.exp(2.1 - 0.6 * weakness - 0.3 * z))
        return actions.astype(int), np.cumprod(~gives_up, axis=1).astype(bool)

    @cached_property
    def truth(self):
        """By rule, each level's baseline among unlimited people."""
        actions, completed = self.play(self.chance.normal(size=_UNLIMITED))
        levels = [taken[done] for taken, done in zip(actions.T, completed.T, strict=True)]
        return {
            Rule.UPPER_MEDIAN: np.array([np.median(each) for each in levels]),
            Rule.MEAN: np.array([each.mean() for each in levels]),
        }


class GameOfTries(SimulatedGame):
    """Built on other lines, and kept for checking: tune nothing on it.

    A player wastes some tries before taking the shortest way, sometimes misses the idea and
    wanders, and stops when their patience is spent. Later levels are no longer than early ones.
    """

    def __post_init__(self):
        chance = self.chance
        self.level_count = levels = chance.randint(3, 11)
        self.shortest = np.ceil(chance.uniform(5, 40) * chance.uniform(0.3, 2.5, levels))
        self.tries = chance.uniform(0.5, 4, levels)
        self.misleading = chance.beta(1, 6, levels)
        self.agent_spread = chance.uniform(0.15, 0.6)

    def play(self, weakness):
        chance, size = self.chance, (len(weakness), self.level_count)
        slowness = np.exp(0.45 * weakness)[:, np.newaxis]
        tries = chance.poisson(self.tries * slowness, size)
        lost = chance.random_sample(size) < self.misleading * slowness
        wasted = chance.gamma(0.5 + 2 * tries + 12 * lost, 0.4)
        actions = (self.shortest * (1 + wasted)).round()
        patience = self.shortest * (2 + chance.gamma(2, 6, size))
        return actions.astype(int), np.cumprod(actions <= patience, axis=1).astype(bool)


class SimulatedWorld:
    def __init__(self, shape="skewed", games=100, seed=0):
        self.chance = np.random.RandomState(seed)
        kind = GameOfTries if shape == "tries" else SimulatedGame
        self.games = [kind(shape, self.chance) for _ in range(games)]

    def study(self, games, people_each, games_each=3):
        """The games that were drawn, and by game and level each finisher's actions."""
        chosen = [self.games[n] for n in self.chance.choice(len(self.games), games, replace=False)]
        weakness = self.chance.normal(size=max(people_each, games * people_each // games_each))
        levels = {}
        for name, game in enumerate(chosen):
            people = self.chance.choice(len(weakness), people_each, replace=False)
            actions, completed = game.play(weakness[people])
            for place, done in enumerate(completed.T):
                pairs = zip(people[done].tolist(), actions[done, place].tolist(), strict=True)
                levels[name, place + 1] = dict(pairs)
        return chosen, levels

    def agent(self, game, times_the_median):
        """Its actions on the levels that it completes, which in four games of ten is not all."""
        wanted = game.truth[Rule.UPPER_MEDIAN] * times_the_median
        actions = wanted * np.exp(self.chance.normal(0, game.agent_spread, game.level_count))
        return np.maximum(1, actions.round()).astype(int).tolist()[: self.chance.randint(3, 14)]
