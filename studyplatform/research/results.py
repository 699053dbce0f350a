"""An agent's scores against a study, and the difference between two agents'."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import pandas as pd

from studyplatform.files.columns import INTEGER, NUMBER, Column, as_records
from studyplatform.research.errors import StudyError, remark
from studyplatform.research.frames import frame_of
from studyplatform.scoring.abilities import Placement, Played, Scale, game_group, played_game
from studyplatform.scoring.cards import AgentRun, ScoredCard, ScoredGame
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.placement import place

_GAMES: Sequence[Column[Any]] = [
    Column("game", "", "id"),
    Column("official", "", "score", NUMBER),
    Column("population", "", "population.score", NUMBER),
    Column("low", "", "population.interval.low", NUMBER),
    Column("high", "", "population.interval.high", NUMBER),
    Column("runs", "", lambda game: len(game.runs), INTEGER),
    Column("levels_completed", "", "levels_completed", INTEGER),
    Column("level_count", "", lambda game: game.level_count or None, INTEGER),
    Column("actions", "", "actions", INTEGER),
    Column("note", "", "note.value"),
]


@dataclass(frozen=True)
class Comparison:
    """One result less another, in points.

    Attributes:
        official: The difference between their official scores.
        population: The difference between their population scores.
        low: The lower end of its 95% interval.
        high: The upper end.
    """

    official: float | None
    population: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out 0, so that the study tells the two apart."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True, eq=False)
class Result:
    """An agent's scores, from `Study.score`. Where one is `None`, a warning has said why.

    Attributes:
        official: The score against the study's baselines, as the toolkit computes it.
        population: The estimate of its score against the baselines of an unlimited study.
        low: The lower end of that estimate's 95% interval.
        high: The upper end.
    """

    official: float | None
    population: float | None
    low: float | None
    high: float | None
    _card: ScoredCard[ScoredGame[AgentRun]] = field(repr=False)
    _scale: Callable[[], Scale] = field(repr=False)

    def games(self) -> pd.DataFrame:
        """A row per game, with the same four figures for its best run, and the counts."""
        return frame_of(_GAMES, as_records(_GAMES, self._card.games))

    def compare(self, other: Self) -> Comparison:
        """This result less another, which must be of the same study, games and rule.

        Both rest on the same people, so the interval is narrower than their own two suggest.
        """
        ours, theirs = self._card, other._card
        if ours.games[0].panel is not theirs.games[0].panel:
            raise StudyError("Score both agents with the same loaded study to compare them.")
        if ours.games[0].rule != theirs.games[0].rule:
            raise StudyError("These results are under different rules, so they do not compare.")
        if unshared := sorted({*map(_name, ours.counted)} ^ {*map(_name, theirs.counted)}):
            raise StudyError(
                f"Only one of these results has {'; '.join(unshared)}. Score both on the same "
                "games, with [] for a game in which no level was completed."
            )
        if not (ours.population and theirs.population):
            cause = ours.why_no_population or theirs.why_no_population
            raise StudyError(f"There is no population score to compare, as {cause}.")
        return Comparison(
            None if ours.score is None or theirs.score is None else ours.score - theirs.score,
            ours.population.score - theirs.population.score,
            *ours.population.interval_of_lead_over(theirs.population),
        )

    @cached_property
    def placement(self) -> Placement:
        """Where the agent's first run of each game puts it among the study's people.

        Its `ability` is on the scale of `Study.abilities`, and its `percentile` is the share of
        people below it. Each has a `value`, and the `low` and `high` of its 95% interval. Its
        `cautions` are also given as warnings.
        """
        firsts = (game.runs[0] for game in self._card.counted if game.runs)
        placement = place(self._scale(), [*filter(None, map(_played, firsts))])
        if not placement:
            raise StudyError("The agent has no ability here: it met no level that people played.")
        for caution in placement.cautions:
            remark(caution)
        return placement

    @property
    def ability(self) -> float:
        """The `value` of `placement.ability`. The average person has 0."""
        return self.placement.ability.value


def _name(game: ScoredGame[AgentRun]) -> str:
    return game_group(*game.study_game) if game.study_game else game.id


def _played(run: AgentRun) -> Played | None:
    if not run.study_game or run.is_withheld:
        return None
    levels = [LevelCount(level, count, True) for level, count in enumerate(run.completed, 1)]
    if not run.won:
        levels.append(LevelCount(len(levels) + 1, max(0, run.actions - sum(run.completed)), False))
    return played_game(None, game_group(*run.study_game), levels)
