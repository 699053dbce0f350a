"""What an audit finds. Its JSON is both what is stored and what `audit_game` prints."""

from collections import Counter
from enum import StrEnum
from typing import Self

import numpy as np
from pydantic import BaseModel, computed_field

from studyplatform.scoring.proportions import clopper_pearson_upper

CONFIDENCE = 0.95
CUT_FACTOR = 5  # ARC Prize stops an agent at five times a level's baseline
CHEAP_WIN = 100  # actions a win; what counts as luck when there is no length to cut at


class AuditPlayer(StrEnum):
    CUT_RANDOM = "cut_random"
    RANDOM = "random"
    EXPLORER = "explorer"

    @property
    def label(self) -> str:
        labels = {"cut_random": "Cut random", "random": "Uncut random", "explorer": "Explorer"}
        return labels[self]


class Tally(BaseModel):
    """One player on one level. An attempt that the budget or a crash stopped counts as lost."""

    attempts: int = 0
    wins: int = 0
    actions: int = 0
    shortest_win: int | None = None
    upper_bound: float = 1  # on the chance that an attempt wins; stored, so pages need no SciPy

    def with_bound(self) -> Self:
        bound = clopper_pearson_upper(self.wins, self.attempts, CONFIDENCE)
        return self.model_copy(update={"upper_bound": bound})

    @property
    def actions_per_win(self) -> int | None:
        return round(self.actions / self.wins) if self.wins else None


class LevelReport(BaseModel):
    level: int
    reference: int | None  # the solution's length, or else the game's own baseline
    tallies: dict[AuditPlayer, Tally]  # of the players that reached the level


class Crash(BaseModel):
    cause: str
    level: int  # where it was first seen
    count: int = 1


class Determinism(BaseModel):
    """The same actions, played in two processes."""

    actions: int
    first_difference: int | None  # 0 is the opening


class StepTime(BaseModel):
    steps: int
    median_ms: float
    p99_ms: float
    max_ms: float

    @classmethod
    def of(cls, steps_by_ms: Counter[float]) -> Self:
        times, steps = list(steps_by_ms), list(steps_by_ms.values())
        median, p99 = np.quantile(times, [0.5, 0.99], weights=steps, method="inverted_cdf")
        return cls(steps=sum(steps), median_ms=median, p99_ms=p99, max_ms=max(times))


class AuditReport(BaseModel):
    game: str
    actions_per_level: int
    seed: int
    confidence: float = CONFIDENCE
    has_solution: bool
    is_practice: bool
    players: list[AuditPlayer]
    complete: bool  # false if the game hung or ended its process, which cuts a trial short
    determinism: Determinism | None
    crashes: list[Crash]
    step_time: StepTime | None
    levels: list[LevelReport]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def never_reached(self) -> list[int]:
        # A hang leaves no tally, yet its level was reached, unless the game never ran at all.
        crashed_on = {crash.level for crash in self.crashes if self.step_time}
        return [e.level for e in self.levels if not e.tallies and e.level not in crashed_on]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def problems(self) -> list[str]:
        """What should be put right before people play the game."""
        found = []
        if self.determinism and (number := self.determinism.first_difference) is not None:
            where = f"after action {number:,}" if number else "on the first frame"
            found.append(f"It is not deterministic: two plays of the same actions differ {where}.")
        for crash in self.crashes:
            times = "once" if crash.count == 1 else f"{crash.count:,} times"
            found.append(f"It crashed {times}, first on level {crash.level}: {crash.cause}.")
        # The first level teaches, so it may be easy. So may all of a practice game.
        lucky = [level for level in self.won_by(AuditPlayer.CUT_RANDOM) if level > 1]
        if lucky and not self.is_practice:
            found.append(f"Random play won {name_levels(lucky)} within the cut.")
        if (cheap := self._cheaply_won_without_a_cut()) and not self.is_practice:
            found.append(
                f"Random play won {name_levels(cheap)} in under {CHEAP_WIN} actions a win."
            )
        return found

    def _cheaply_won_without_a_cut(self) -> list[int]:
        costs = {
            each.level: each.tallies[AuditPlayer.RANDOM].actions_per_win
            for each in self.levels[1:]
            if each.reference is None and AuditPlayer.RANDOM in each.tallies
        }
        return [level for level, cost in costs.items() if cost and cost < CHEAP_WIN]

    @property
    def crash_count(self) -> int:
        return sum(crash.count for crash in self.crashes)

    def won_by(self, player: AuditPlayer) -> list[int]:
        return [each.level for each in self.levels if each.tallies.get(player, Tally()).wins]


def name_levels(levels: list[int]) -> str:
    *others, last = map(str, levels)
    return f"levels {', '.join(others)} and {last}" if others else f"level {last}"


def as_percent(share: float) -> str:
    """Two significant digits, which is all that a bound needs."""
    return f"{float(f'{share * 100:.2g}'):g}%"
