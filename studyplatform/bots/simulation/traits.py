"""How simulated players differ from one another."""

import math
import random
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist
from typing import Self


class Exit(StrEnum):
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
    exit: Exit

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
            exit=chance.choices(list(Exit), weights=[90, 4, 6])[0],
        )
