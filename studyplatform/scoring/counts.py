"""How a run's actions are counted per level."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class CountedAction(NamedTuple):
    """One counted action. The opening RESET is free, so it is never a step."""

    levels_completed: int
    is_reset: bool = False
    seconds: float | None = None  # on the player's clock, since the game opened


@dataclass(frozen=True, slots=True)
class LevelCount:
    level: int
    actions: int
    completed: bool
    resets: int | None = None  # unknown for counts collected elsewhere
    seconds: float | None = field(default=None, compare=False)  # up to its last action


def count_levels(steps: Iterable[CountedAction], *, won: bool) -> list[LevelCount]:
    """A count per level reached, from the end of the level before to the completing action.

    Unless the game was won, the last count is the level on which the run ended; it may be 0.
    A game may declare a win without raising its count of levels. That completes the level too.
    """
    counts: list[LevelCount] = []
    actions = resets = 0
    began: float | None = 0
    now = began
    for step in steps:
        actions += 1
        resets += step.is_reset
        now = step.seconds
        while len(counts) < step.levels_completed:
            counts.append(LevelCount(len(counts) + 1, actions, True, resets, _span(began, now)))
            actions, resets, began = 0, 0, now
    if actions or not won:
        counts.append(LevelCount(len(counts) + 1, actions, won, resets, _span(began, now)))
    return counts


def _span(began: float | None, ended: float | None) -> float | None:
    return None if began is None or ended is None else round(max(0, ended - began), 3)
