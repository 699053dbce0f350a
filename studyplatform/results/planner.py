"""How many more participants each level needs, taking the study so far as a pilot."""

from dataclasses import dataclass

from studyplatform.results.games import GameResults
from studyplatform.results.study import Results
from studyplatform.scoring.figures import LevelRuns
from studyplatform.scoring.planning import MOST_FINISHERS, finishers_needed, participants_needed

DEFAULT_MARGIN, WIDEST_MARGIN = 20, 99  # per cent


@dataclass(frozen=True)
class LevelPlan:
    baseline: LevelRuns
    finishers: int | None  # needed in all
    more: int | None  # participants

    @property
    def why_not(self) -> str:
        if self.finishers:
            return ""
        return self.baseline.figures.interval_note or f"over {MOST_FINISHERS:,} finishers"

    @property
    def reach_now(self) -> float | None:
        """How far the interval's further end lies from the median, as a share of it."""
        interval, median = self.baseline.figures.interval, self.baseline.figures.median
        if not (interval and median):
            return None
        return max(median - interval.low, interval.high - median) / median


@dataclass(frozen=True)
class GamePlan:
    game: GameResults
    levels: list[LevelPlan]

    @property
    def hardest(self) -> LevelPlan | None:
        planned = (level for level in self.levels if level.more is not None)
        return max(planned, key=lambda level: level.more or 0, default=None)

    @property
    def unplanned(self) -> int:
        return sum(level.more is None for level in self.levels)


@dataclass(frozen=True)
class SamplePlan:
    per_cent: int
    so_far: int
    games: list[GamePlan]

    @property
    def needs(self) -> list[int]:
        """More participants, for each level that can be planned, in rising order."""
        return sorted(x.more for game in self.games for x in game.levels if x.more is not None)

    @property
    def more(self) -> int | None:
        return max(self.needs, default=None)

    @property
    def more_for_half(self) -> int | None:
        needs = self.needs
        return needs[(len(needs) - 1) // 2] if needs else None

    @property
    def in_all(self) -> int:
        return self.so_far + (self.more or 0)

    @property
    def unplanned(self) -> int:
        return sum(game.unplanned for game in self.games)


def plan_for(results: Results, per_cent: int) -> SamplePlan:
    so_far = results.headcount.total

    def planned(level: LevelRuns) -> LevelPlan:
        finishers = finishers_needed(level.figures.finished, per_cent / 100)
        if finishers is None:
            return LevelPlan(level, None, None)
        in_all = participants_needed(finishers, level.n_completed, so_far)
        return LevelPlan(level, finishers, max(0, in_all - so_far))

    games = [GamePlan(game, [planned(level) for level in game.levels]) for game in results.games]
    return SamplePlan(per_cent, so_far, games)
