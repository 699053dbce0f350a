"""A study's counted runs, as the people and the estimates that agents are scored against."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Self

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.figures import Attempt, BaselineSet, figures_from
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.population import Population


class Panel:
    """The order of the runs and the names of their players make no difference."""

    def __init__(
        self, runs: Iterable[Attempt], levels: Iterable[tuple[str, int, int]], rule: Rule
    ) -> None:
        """`levels` has the game, seed and number of every row of the study's baselines."""
        self.runs, self.rule = list(runs), rule
        self.level_counts = {(game, seed): level for game, seed, level in sorted(levels)}
        players: dict[Hashable, int] = {}
        by_game = defaultdict(list)
        for run in self.runs:
            who = object() if run.person is None else run.person
            # A level cut short by the platform's fault is not the player's failure to finish it.
            fair = [count for count in run.levels if count.completed or not run.faulted]
            player = players.setdefault(who, len(players))
            by_game[run.game, run.seed].append(HumanRun(player, fair, run.faulted))
        self.games = {game: People(by_game[game], rule) for game in self.level_counts}

    @classmethod
    def of(cls, figures: BaselineSet) -> Self:
        counted = (each for each in figures.attempts if not each.exclusion)
        return cls(counted, (row.key for row in figures.baselines), figures.rule)

    @cached_property
    def population(self) -> Population:
        return Population(figures_from(self.runs, self.level_counts, self.rule).estimates)


NOBODY = Panel([], [], Rule.UPPER_MEDIAN)
