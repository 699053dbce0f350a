"""Groups set against a reference group, in one game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from studyplatform.analysis.figures import game_figures
from studyplatform.analysis.models import Baseline
from studyplatform.analysis.results.games import GameResults
from studyplatform.analysis.results.groups import Group, Grouping
from studyplatform.analysis.results.study import NotInResults
from studyplatform.scoring.comparison import Estimate, count_ratio, rate_difference
from studyplatform.scoring.levels import GameFigures, LevelFigures


@dataclass(frozen=True)
class GameContrast:
    group: Group
    figures: GameFigures
    difference: Estimate | None  # in solve rate; none for the reference itself


@dataclass(frozen=True)
class LevelContrast:
    level: int
    group: Group
    figures: LevelFigures
    ratio: Estimate | None  # of actions; likewise
    difference: Estimate | None  # in completion rate


@dataclass(frozen=True)
class Comparison:
    game: GameResults
    grouping: str
    reference: Group
    solving: list[GameContrast]
    levels: list[LevelContrast]

    @property
    def interval_count(self) -> int:
        estimates = [row.difference for row in self.solving]
        estimates += [each for row in self.levels for each in (row.ratio, row.difference)]
        return sum(1 for each in estimates if each and each.interval)


def compare(game: GameResults, grouping: Grouping, reference_key: str = "") -> Comparison:
    """Of the groups that played the game. Unless one is named, the largest is the reference."""
    groups, runs = grouping.that_played(game), {*game.runs}
    if len(groups) < 2:
        raise NotInResults(
            f"A comparison needs two groups. Grouped by {grouping.name}, "
            f"{game.name} has {'only one' if groups else 'none'}."
        )
    named = [group for group in groups if reference_key == group.key]
    named += [group for group in groups if reference_key == group.label]
    if reference_key and not named:
        labels = "; ".join(group.label for group in groups)
        raise NotInResults(f"The reference must be a group that played {game.name}: {labels}.")
    reference = named[0] if named else max(groups, key=lambda group: len(group.runs & runs))
    others = [group for group in groups if group != reference]
    theirs = game_figures(game.levels, reference.runs)
    solving = [GameContrast(reference, theirs, None)]
    for group in others:
        ours = game_figures(game.levels, group.runs)
        solving.append(GameContrast(group, ours, _solve_difference(ours, theirs)))
    levels = [row for level in game.levels for row in _contrasts(level, others, reference)]
    return Comparison(game, grouping.name, reference, solving, levels)


def _contrasts(level: Baseline, others: Sequence[Group], reference: Group) -> list[LevelContrast]:
    theirs = _level_among(level, reference)
    rows = [LevelContrast(level.level, reference, theirs, None, None)]
    for group in others:
        ours = _level_among(level, group)
        ratio = count_ratio(ours.finished, theirs.finished)
        difference = rate_difference(
            (ours.n_completed, ours.n_reached), (theirs.n_completed, theirs.n_reached)
        )
        rows.append(LevelContrast(level.level, group, ours, ratio, difference))
    return rows


def _solve_difference(ours: GameFigures, theirs: GameFigures) -> Estimate | None:
    if ours.beaten is None or theirs.beaten is None:
        return None
    return rate_difference((ours.beaten, ours.played), (theirs.beaten, theirs.played))


def _level_among(level: Baseline, group: Group) -> LevelFigures:
    def counts(by_run: Mapping[str, int]) -> list[int]:
        return [count for run, count in by_run.items() if run in group.runs]

    return LevelFigures(
        counts(level.finishers), counts(level.non_finishers), rule=level.figures.rule
    )
