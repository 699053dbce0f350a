"""From runs and baselines to a score: each game's best run, and the mean over games."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from studyplatform.scoring.scores import (
    ScoreRule,
    efficiency,
    game_score,
    level_scores,
    total_score,
)

NO_BASELINE = "no baseline"
PRACTICE = "practice"
WITHHELD = "levels withheld"


@dataclass(frozen=True)
class ReportedRun:
    """A run as a file tells of it."""

    game: str
    completed: Sequence[int] | None  # the actions on each level completed; none if withheld
    levels_completed: int
    level_count: int  # 0 if not stated
    actions: int
    won: bool
    seed: int | None = None
    baselines: Sequence[float] | None = None  # those that came with it
    official_score: float | None = (
        None  # under `rhae`, which is all there is if levels are withheld
    )


@dataclass(frozen=True)
class Baselines:
    name: str
    of: Callable[[ReportedRun], Sequence[float] | None]
    is_practice: Callable[[str], bool] = lambda game: False  # and so left out, if it has none
    are_the_cards: bool = False


@dataclass(frozen=True)
class OfflineGame:
    """The score and the lists are its best run's. The other counts cover all of its runs."""

    game: str
    score: float | None
    note: str
    runs: int
    completed: bool
    levels_completed: int
    level_count: int | None
    actions: int
    level_actions: Sequence[int] | None
    level_baselines: Sequence[float] | None
    level_scores: Sequence[float] | None


@dataclass(frozen=True)
class OfflineSheet:
    rule: ScoreRule
    baselines: str
    games: list[OfflineGame]

    @property
    def scores(self) -> list[float]:
        return [game.score for game in self.games if game.score is not None]

    @property
    def score(self) -> float | None:
        """Unknown if a game's levels are withheld, and its stated score does not apply."""
        if any(game.note == WITHHELD and game.score is None for game in self.games):
            return None
        return total_score(game.score for game in self.games if game.note != PRACTICE)

    def noted(self, note: str) -> list[str]:
        return [game.game for game in self.games if game.note == note]

    def totals(self) -> dict[str, Any]:
        counts = [game.level_count for game in self.games if game.level_count]
        return {
            "score": self.score,
            "rule": self.rule.value,
            "baselines": self.baselines,
            "games": len(self.games),
            "games_scored": len(self.scores),
            "unscored_games": self.noted(NO_BASELINE),
            "practice_games": self.noted(PRACTICE),
            "games_completed": sum(game.completed for game in self.games),
            "levels": sum(counts) if len(counts) == len(self.games) else None,
            "levels_completed": sum(game.levels_completed for game in self.games),
            "actions": sum(game.actions for game in self.games),
            "efficiency": efficiency(
                (game.level_baselines or [], game.level_actions or []) for game in self.games
            ),
        }


def score_runs(runs: Iterable[ReportedRun], rule: ScoreRule, baselines: Baselines) -> OfflineSheet:
    by_game = defaultdict(list)
    for run in runs:
        by_game[run.game].append(run)
    games = [_score_game(by_game[game], rule, baselines) for game in sorted(by_game)]
    return OfflineSheet(rule, baselines.name, games)


def _score_game(runs: Sequence[ReportedRun], rule: ScoreRule, source: Baselines) -> OfflineGame:
    def rank(run: ReportedRun) -> tuple[float, int, int]:
        score = _score_of(run, rule, source)
        return -1 if score is None else score, run.levels_completed, -run.actions

    best = max(runs, key=rank)
    score, baselines = _score_of(best, rule, source), _fitting(best, source)
    if best.completed is None and (baselines or best.official_score is not None):
        note = WITHHELD
    elif score is None:
        note = PRACTICE if source.is_practice(best.game) else NO_BASELINE
    else:
        note = ""
    return OfflineGame(
        game=best.game,
        score=score,
        note=note,
        runs=len(runs),
        completed=any(run.won for run in runs),
        levels_completed=max(run.levels_completed for run in runs),
        level_count=max(run.level_count for run in runs) or len(baselines or []) or None,
        actions=sum(run.actions for run in runs),
        level_actions=best.completed,
        level_baselines=baselines,
        level_scores=level_scores(rule, baselines, best.completed)
        if baselines and best.completed is not None
        else None,
    )


def _score_of(run: ReportedRun, rule: ScoreRule, source: Baselines) -> float | None:
    if run.completed is None:
        is_stated = (rule == ScoreRule.RHAE and source.are_the_cards) or not run.levels_completed
        return run.official_score if is_stated else None
    baselines = _fitting(run, source)
    return game_score(rule, baselines, run.completed) if baselines else None


def _fitting(run: ReportedRun, source: Baselines) -> Sequence[float] | None:
    """Levels are weighted by their number, so baselines for some of them give no score."""
    baselines = source.of(run)
    if not baselines or len(baselines) < run.levels_completed:
        return None
    return baselines if run.level_count in (0, len(baselines)) else None
