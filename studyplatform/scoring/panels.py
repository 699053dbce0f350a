"""A study's counted runs, as the people and the estimates that agents are scored against."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from studyplatform.scoring.figures import BaselineSet, figures_from
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.population import Population


class Panel:
    """The order of the runs and the names of their players make no difference."""

    def __init__(self, figures: BaselineSet) -> None:
        self._figures, self.rule = figures, figures.rule
        self.runs = [each for each in figures.attempts if not each.exclusion]
        self.level_counts = {row.key[:2]: row.level for row in figures.baselines}
        players: dict[Hashable, int] = {}
        by_game = defaultdict(list)
        for run in self.runs:
            who = object() if run.person is None else run.person
            # A level cut short by the platform's fault is not the player's failure to finish it.
            fair = [count for count in run.levels if count.completed or not run.faulted]
            player = players.setdefault(who, len(players))
            by_game[run.game, run.seed].append(HumanRun(player, fair, run.faulted))
        self.games = {game: People(by_game[game], self.rule) for game in self.level_counts}

    @cached_property
    def population(self) -> Population:
        return Population(self._figures.estimates)


NOBODY = Panel(figures_from([], {}))
