"""A scorecard under one rule: each game by its best run, totalled as the toolkit does.

The pages, the API and the `score` command all take their figures from here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np

from studyplatform.scoring.baselines import FEWEST_FOR_INTERVAL, Interval
from studyplatform.scoring.people import People
from studyplatform.scoring.resampling import DRAWS, Resampling, interval_of_mean
from studyplatform.scoring.scores import ScoreRule, efficiency, level_scores, run_score, total_score


class GameNote(StrEnum):
    """Why a game is not scored from its levels."""

    NO_BASELINE = "no baseline"  # it counts as 0
    PRACTICE = "practice"  # it is left out
    WITHHELD = "levels withheld"  # it has only the score that its card states


@dataclass(frozen=True)
class Panel:
    """The people behind the baselines."""

    games: Mapping[tuple[str, int], People]  # by id and seed
    resampling: Resampling


NOBODY = Panel({}, Resampling(0))


@dataclass(frozen=True, kw_only=True)
class AgentRun:
    game: str
    completed: Sequence[int] = ()  # the actions on each level that it completed
    levels_completed: int = 0
    actions: int = 0
    won: bool = False
    baselines: Sequence[float] = ()
    level_count: int = 0  # 0 if not stated
    seed: int | None = None
    is_withheld: bool = False  # its card does not list its levels, so `completed` is empty
    stated_score: float | None = None  # under `rhae`, against its card's own baselines
    has_other_baselines: bool = False

    def score(self, rule: ScoreRule) -> float | None:
        if not self.is_withheld:
            return run_score(rule, self.baselines, self.completed)
        is_as_stated = rule == ScoreRule.RHAE and not self.has_other_baselines
        return self.stated_score if is_as_stated or not self.levels_completed else None


@dataclass(frozen=True, kw_only=True)
class ScoredGame[Run: AgentRun]:
    """The score and the lists are its best run's. As in the toolkit, counts cover all its runs."""

    id: str
    runs: Sequence[Run]  # none if a competition left it unplayed
    rule: ScoreRule
    is_practice: bool = False  # and so left out, if it has no baselines
    panel: Panel = NOBODY
    seed: int = 0

    def only(self, *runs: Run) -> Self:
        return replace(self, runs=runs)

    @cached_property
    def run(self) -> Run | None:
        """The best. Of equal scores, or with none, the one that went furthest; then the first."""

        def merit(run: Run) -> tuple[float, int]:
            score = run.score(self.rule)
            return -1 if score is None else score, run.levels_completed

        return max(self.runs, key=merit, default=None)

    @property
    def baselines(self) -> Sequence[float]:
        return self.run.baselines if self.run else ()

    @property
    def completed(self) -> Sequence[int]:
        return self.run.completed if self.run else ()

    @cached_property
    def score(self) -> float | None:
        return self.run.score(self.rule) if self.run else run_score(self.rule, self.baselines, ())

    @property
    def level_scores(self) -> list[float]:
        return level_scores(self.rule, self.baselines, self.completed)

    @property
    def note(self) -> GameNote | None:
        run = self.run
        if run and run.is_withheld and (run.baselines or run.stated_score is not None):
            return GameNote.WITHHELD
        if self.score is None:
            return GameNote.PRACTICE if self.is_practice else GameNote.NO_BASELINE
        return None

    @property
    def won(self) -> bool:
        return any(run.won for run in self.runs)

    @property
    def levels_completed(self) -> int:
        return max((run.levels_completed for run in self.runs), default=0)

    @property
    def level_count(self) -> int:
        """0 if it is unknown."""
        return max((run.level_count for run in self.runs), default=0) or len(self.baselines)

    @property
    def actions(self) -> int:
        return sum(run.actions for run in self.runs)

    @cached_property
    def alone(self) -> "ScoredCard[Self]":
        return ScoredCard([self])

    @property
    def people(self) -> People | None:
        return self.panel.games.get((self.id, self.seed))

    @cached_property
    def peoples_scores(self) -> list[float]:
        """Without the runs that have no baseline once they are left out of it."""
        if not (self.people and self.baselines):
            return []
        own = self.people.own_scores(self.rule, len(self.baselines))
        return [each.score for each in own if each.score is not None]

    @property
    def thin_levels(self) -> int:
        if not (people := self.people):
            return 0
        finishers = (len(people.finishes(place + 1)) for place in range(len(self.baselines)))
        return sum(each < FEWEST_FOR_INTERVAL for each in finishers)


@dataclass(frozen=True)
class ScoredCard[Game: ScoredGame[Any]]:
    games: Sequence[Game]

    def under(self, rule: ScoreRule) -> Self:
        return replace(self, games=[replace(game, rule=rule) for game in self.games])

    def where(self, is_kept: Callable[[Game], object]) -> Self:
        return replace(self, games=[*filter(is_kept, self.games)])

    def first_runs(self) -> Self:
        return replace(self, games=[game.only(*game.runs[:1]) for game in self.games])

    @cached_property
    def counted(self) -> list[Game]:
        return [game for game in self.games if game.note != GameNote.PRACTICE]

    @cached_property
    def scored(self) -> list[Game]:
        return [game for game in self.games if game.score is not None]

    @property
    def unscored_games(self) -> list[str]:
        return sorted(game.id for game in self.games if game.note == GameNote.NO_BASELINE)

    @property
    def practice_games(self) -> list[str]:
        return sorted(game.id for game in self.games if game.note == GameNote.PRACTICE)

    @property
    def score(self) -> float | None:
        """Unknown if a game's levels are withheld, and its stated score does not apply."""
        if any(game.note == GameNote.WITHHELD and game.score is None for game in self.games):
            return None
        return total_score(game.score for game in self.counted)

    @cached_property
    def interval(self) -> Interval | None:
        draws = [np.zeros(DRAWS) for _ in self.unscored_games]
        for game in self.scored:
            resampling = game.panel.resampling
            if not game.people or resampling.participants < 2:
                return None
            draws.append(
                resampling.game_scores(game.rule, game.people, game.baselines, game.completed)
            )
        score = self.score
        return interval_of_mean(draws, score) if self.scored and score is not None else None

    @property
    def peoples_score(self) -> float | None:
        """Totalled like the agent's, from people's mean on each game: no one need play them all."""
        if not (self.scored and all(game.peoples_scores for game in self.scored)):
            return None
        return total_score(
            None if game.score is None else fmean(game.peoples_scores) for game in self.counted
        )

    @property
    def efficiency(self) -> float | None:
        return efficiency((game.baselines, game.completed) for game in self.scored)

    @property
    def games_completed(self) -> int:
        return sum(game.won for game in self.games)

    @property
    def levels_completed(self) -> int:
        return sum(game.levels_completed for game in self.games)

    @property
    def level_count(self) -> int | None:
        counts = [game.level_count for game in self.games]
        return sum(counts) if all(counts) else None

    @property
    def thin_levels(self) -> int:
        return sum(game.thin_levels for game in self.games)

    @property
    def actions(self) -> int:
        return sum(game.actions for game in self.games)
