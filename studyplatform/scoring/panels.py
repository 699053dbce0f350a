"""A study's counted runs, as the people and the estimates that agents are scored against."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Protocol

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.estimates import Finishers, LevelId, estimate_levels
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.population import Population

type GameKey = tuple[str, int]  # a game id and a seed


class CountedRun(Protocol):
    @property
    def game(self) -> str: ...
    @property
    def seed(self) -> int: ...
    @property
    def levels(self) -> Sequence[LevelCount]: ...
    @property
    def faulted(self) -> bool: ...
    @property
    def participant_id(self) -> Hashable | None: ...


class Panel:
    """The order of the runs and the names of their players make no difference."""

    def __init__(
        self, runs: Iterable[CountedRun], levels: Iterable[tuple[str, int, int]], rule: Rule
    ) -> None:
        """`levels` has the game, seed and number of every row of the study's baselines."""
        self.rule = rule
        self.level_counts = {(game, seed): level for game, seed, level in sorted(levels)}
        players: dict[Hashable, int] = {}
        by_game = defaultdict(list)
        for run in runs:
            who = object() if run.participant_id is None else run.participant_id
            # A level cut short by the platform's fault is not the player's failure to finish it.
            fair = [count for count in run.levels if count.completed or not run.faulted]
            player = players.setdefault(who, len(players))
            by_game[run.game, run.seed].append(HumanRun(player, fair, run.faulted))
        self.games = {game: People(by_game[game], rule) for game in self.level_counts}

    @cached_property
    def population(self) -> Population:
        levels: dict[LevelId, Finishers] = {
            (game, level): {who: actions for actions, who in people.finishes(level)}
            for game, people in self.games.items()
            for level in range(1, self.level_counts[game] + 1)
        }
        return Population(estimate_levels(levels, self.rule))


NOBODY = Panel([], [], Rule.UPPER_MEDIAN)
