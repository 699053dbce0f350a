"""A simulated player's choices in one game: a known solution with noise, or the explorer."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist
from typing import Self

from studyplatform.bots.agents import RandomAgent, View
from studyplatform.bots.explorer import Explorer
from studyplatform.engine.contract import CLICK, RESET, UNDO, Action, State
from studyplatform.engine.folders import Solution
from studyplatform.engine.frames import hash_frame


class PlayerEnding(StrEnum):
    """How a player's part in the study ends."""

    COMPLETES = "completed"
    LEAVES = "left"  # by the button
    VANISHES = "dropped out"  # closes the tab in the middle of a game


@dataclass(frozen=True)
class Traits:
    skill: float  # 0 to 1: fewer false starts and slips
    patience: int  # actions on one level before giving up, beyond its solution's length
    think_ms: float
    pointer: str
    uses_patterns: bool
    drop_chance: float  # of losing the link on any one action
    exit: PlayerEnding

    @property
    def ability(self) -> float:
        """The skill on a standard normal scale, through the distribution that it was drawn from."""
        return NormalDist().inv_cdf(4 * self.skill**3 - 3 * self.skill**4)

    @classmethod
    def draw(cls, chance: random.Random) -> Self:
        return cls(
            skill=chance.betavariate(3, 2),
            patience=round(chance.lognormvariate(math.log(75), 0.6)),
            think_ms=chance.lognormvariate(math.log(900), 0.4),
            pointer="touch" if chance.random() < 0.15 else "mouse",
            uses_patterns=chance.random() < 0.04,
            drop_chance=0.01 if chance.random() < 0.25 else 0,
            exit=chance.choices(list(PlayerEnding), weights=[90, 4, 6])[0],
        )


# Searching takes far more actions than following a solution does.
_EXPLORER_PATIENCE = 10


class NoisyPlayer:
    """Makes false starts on each level, then follows the solution with the odd undone slip."""

    def __init__(
        self, first: View, solutions: Mapping[str, list[Solution]], traits: Traits, seed: str
    ) -> None:
        first_frame = hash_frame(first.frame)
        self._solutions = solutions.get(first_frame, [])
        self._traits = traits
        self._chance = random.Random(f"{seed}:{first_frame}")
        self._wanderer = RandomAgent(self._chance.getrandbits(32))
        self._explorer = Explorer(self._chance.getrandbits(32))
        self._view = first
        self._level = -1
        self._plan: Iterator[Action] = iter(())

    def choose(self, view: View) -> Action | None:
        """The next action, or none to give up."""
        self._view = view
        if view.levels_completed != self._level:
            self._level = view.levels_completed
            ways = [each[self._level] for each in self._solutions if self._level < len(each)]
            patience = self._traits.patience * (1 if ways else _EXPLORER_PATIENCE)
            budget = sum(map(len, ways)) + patience
            self._plan = itertools.islice(self._play_level(ways), budget)
        return next(self._plan, None)

    def _play_level(self, ways: list[list[Action]]) -> Iterator[Action]:
        """Runs until the level is completed, when `choose` drops it."""
        if ways:
            clumsiness = 1 - self._traits.skill
            # Later levels are harder, and the first is where the controls are learnt.
            confusion = clumsiness * (0.7 + 0.08 * self._level) + 0.3 * (not self._level)
            while self._chance.random() < min(confusion, 0.9):
                yield from self._false_start(ways[0])
            yield from self._follow(ways[0], slip_chance=0.2 * clumsiness)
        for steps in ways:  # a slip could not be taken back, or that was another game's solution
            yield Action(RESET)
            yield from self._follow(steps, slip_chance=0)
        while True:  # there is no solution, or it is for another seed
            yield self._explorer.choose(self._view)

    def _false_start(self, steps: list[Action]) -> Iterator[Action]:
        yield from self._follow(steps[: self._chance.randrange(len(steps))], slip_chance=0)
        for _ in range(self._chance.randint(1, 4 + len(steps) // 2)):
            if self._view.state == State.GAME_OVER:
                break
            yield self._stray(steps)
        yield Action(RESET)

    def _follow(self, steps: list[Action], slip_chance: float) -> Iterator[Action]:
        for step in steps:
            if UNDO in self._view.moves and self._chance.random() < slip_chance:
                before = self._view.frame
                yield self._stray(steps)
                if UNDO in self._view.moves and (self._view.frame != before).any():
                    yield Action(UNDO)
            if step.id not in self._view.moves:
                return
            yield step

    def _stray(self, steps: list[Action]) -> Action:
        """A wrong move that a person might make. They click on things, not on empty space."""
        action = self._wanderer.choose(self._view)
        clicks = [step for step in steps if step.id == CLICK]
        if action.id == CLICK and clicks and self._chance.random() < 0.7:
            return self._chance.choice(clicks)
        return action
