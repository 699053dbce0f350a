"""How a run's actions are counted per level."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Step(NamedTuple):
    """One counted action. The opening RESET is free, so it is never a step."""

    levels_completed: int
    is_reset: bool = False


@dataclass(frozen=True, slots=True)
class LevelCount:
    level: int
    actions: int
    completed: bool
    resets: int | None = None  # unknown for counts collected elsewhere


def count_levels(steps: Iterable[Step], *, won: bool) -> list[LevelCount]:
    """A count per level reached, from the end of the level before to the completing action.

    Unless the game was won, the last count is the level on which the run ended; it may be 0.
    A game may declare a win without raising its count of levels. That completes the level too.
    """
    counts: list[LevelCount] = []
    actions = resets = 0
    for step in steps:
        actions += 1
        resets += step.is_reset
        while len(counts) < step.levels_completed:
            counts.append(LevelCount(len(counts) + 1, actions, True, resets))
            actions = resets = 0
    if actions or not won:
        counts.append(LevelCount(len(counts) + 1, actions, won, resets))
    return counts
