"""Simulated studies of people and items whose true parameters are known."""

from dataclasses import dataclass

import numpy as np

from studyplatform.scoring.abilities import Played, Response, played_task
from studyplatform.scoring.ability_model import chance_of


@dataclass
class KnownStudy:
    """Games of six levels, or with `tasks` one set. Everything follows the model that is fitted."""

    people: int
    games: int = 0
    tasks: int = 0
    each: int = 1000  # the most games or tasks that one person plays, in random order
    correlation: float = 0.7  # of ability between games
    learning: float = 0  # ability gained with each run
    weak_leave: bool = False  # half of those who fail a run play no more
    patience: bool = False  # people fail by running out of it, and not by the item response
    seed: int = 0

    def __post_init__(self):
        self.chance = chance = np.random.RandomState(self.seed)
        size = (self.games, 6) if self.games else (self.tasks, 1)
        if self.games < 2:
            self.correlation = 1
        self.ability = chance.normal(0, self.correlation**0.5, self.people)
        self.slope = np.exp(chance.normal(0.1, 0.3, size))
        self.intercept = chance.normal(2 if self.games else 0.5, 1.1, size)
        self.log_actions = chance.normal(4, 0.6, size)
        self.saving = chance.normal(0.25, 0.08, size)
        self.spread = 0.48 * np.exp(chance.normal(0, 0.25, size))

    def play(self, person, ability):
        chance, runs = self.chance, []
        order = chance.permutation(len(self.slope))[: self.each].tolist()
        for position, n in enumerate(order, start=1):
            here = ability + chance.normal(0, (1 - self.correlation) ** 0.5)
            here += self.learning * (position - (len(order) + 1) / 2)
            odds = self.intercept[n] + self.slope[n] * here
            solved = (chance.random_sample(len(odds)) < chance_of(odds)).tolist()
            if self.tasks:
                runs.append(played_task(person, "set", f"t{n:03}", solved[0], position))
            else:
                logs = chance.normal(self.log_actions[n] - self.saving[n] * here, self.spread[n])
                if self.patience:
                    limits = chance.normal(self.log_actions[n] + 0.9, 0.6)
                    solved, logs = (logs < limits).tolist(), np.minimum(logs, limits)
                actions = np.exp(logs).round().clip(1).astype(int).tolist()
                reached = [*solved, False].index(False) + 1
                responses = list(map(Response, range(1, reached + 1), solved, actions))
                runs.append(Played(person, f"g{n:03}", responses, position))
            if self.weak_leave and not all(solved) and chance.random_sample() < 0.5:
                break
        return runs

    def runs(self):
        return [run for n, x in enumerate(self.ability) for run in self.play(f"p{n:05}", x)]

    def truth(self, item):
        """An item's difficulty and discrimination."""
        n = int((item.task or item.group)[1:])
        intercept, slope = self.intercept[n], self.slope[n]
        if item.kind != "game":
            k = (item.level or 1) - 1
            return -intercept[k] / slope[k], slope[k]
        grid = np.linspace(-15, 15, 3001)
        chances = chance_of(intercept + np.outer(grid, slope))
        even = np.searchsorted(chances.prod(axis=1), 0.5)
        return grid[even], 2 * slope @ (1 - chances[even])


def runs_of(world, games, people_each, games_each=3):
    """A study of a `SimulatedWorld`: its games, each person's weakness, and the runs.

    Whoever gives up does so at a random point on the way to finishing.
    """
    chance = world.chance
    chosen = [world.games[n] for n in chance.choice(len(world.games), games, replace=False)]
    weakness = chance.normal(size=max(people_each, games * people_each // games_each))
    runs = []
    for name, game in enumerate(chosen):
        people = chance.choice(len(weakness), people_each, replace=False)
        actions, completed = game.play(weakness[people])
        actions = np.where(completed, actions, actions * chance.random_sample(actions.shape))
        rows = zip(people.tolist(), actions.astype(int).tolist(), completed.tolist(), strict=True)
        for person, taken, done in rows:
            responses = list(map(Response, range(1, sum(done) + 2), done, taken))
            runs.append(Played(f"p{person:05}", f"g{name:03}", responses, None))
    return chosen, weakness, runs
