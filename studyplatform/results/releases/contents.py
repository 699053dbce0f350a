"""What a release's checksum covers. It names no run and no participant, so it outlasts erasure."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from studyplatform.files.columns import as_records
from studyplatform.results.attempts import Attempt, GameKey
from studyplatform.results.figures import by_game
from studyplatform.results.models import Baseline
from studyplatform.results.tables import GAME_COLUMNS, LEVEL_COLUMNS, GameSummary
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.levels import GameFigures

type Figure = bool | int | float | str | None

_OF_A_DATASET = ("installed", "metadata", "metadata_withheld")  # columns that are no figures


class LevelKey(NamedTuple):
    game: str
    seed: int
    level: int

    def __str__(self) -> str:
        return f"{self.game}{f' (seed {self.seed})' if self.seed else ''}, level {self.level}"


class Counts(BaseModel, frozen=True):
    """Each list is sorted by itself, so a number's place says nothing of whose it is."""

    finished: list[int]
    unfinished: list[int]
    seconds: list[float]
    resets: list[int]
    fewest_known: int | None


class FrozenLevel(BaseModel, frozen=True):
    game: str
    seed: int
    level: int
    counts: Counts
    figures: dict[str, Figure]  # a row of baselines.csv, as it was computed then

    @classmethod
    def of(cls, baseline: Baseline) -> Self:
        counts = Counts(
            finished=sorted(baseline.finishers.values()),
            unfinished=sorted(baseline.non_finishers.values()),
            seconds=sorted(baseline.seconds),
            resets=sorted(baseline.resets),
            fewest_known=baseline.fewest_known,
        )
        return cls(
            game=baseline.game_identifier,
            seed=baseline.seed,
            level=baseline.level,
            counts=counts,
            figures=as_records(LEVEL_COLUMNS, [baseline])[0],
        )

    @property
    def key(self) -> LevelKey:
        return LevelKey(self.game, self.seed, self.level)

    def number(self, name: str) -> float | None:
        figure = self.figures.get(name)
        return figure if isinstance(figure, int | float) else None

    def recomputed(self, rule: str) -> Baseline:
        """What today's code makes of the counts. It is for checking, never for showing."""
        return Baseline(
            game_identifier=self.game,
            seed=self.seed,
            level=self.level,
            rule=rule,
            finishers=dict(enumerate(self.counts.finished)),
            non_finishers=dict(enumerate(self.counts.unfinished)),
            seconds=self.counts.seconds,
            resets=self.counts.resets,
            fewest_known=self.counts.fewest_known,
        )


class FrozenGame(BaseModel, frozen=True):
    game: str
    seed: int
    counts: GameFigures
    figures: dict[str, Figure]  # a row of games.csv, as it was computed then


def frozen_games(baselines: Iterable[Baseline]) -> list[FrozenGame]:
    columns = [column for column in GAME_COLUMNS if column.name not in _OF_A_DATASET]
    games = [GameSummary(*game, None, levels) for game, levels in by_game(baselines).items()]
    return [
        FrozenGame(game=each.identifier, seed=each.seed, counts=each.figures, figures=row)
        for each, row in zip(games, as_records(columns, games), strict=True)
    ]


class UnlinkedRun(BaseModel, frozen=True):
    """A counted run with no id and no time: its counts alone."""

    game: str
    seed: int
    levels: list[tuple[int, int, bool]]  # each level reached, its actions, and if it was completed
    cut_short: bool = False  # a platform fault ended it after these levels

    @classmethod
    def of(cls, attempt: Attempt) -> Self:
        fair = [count for count in attempt.levels if count.completed or not attempt.faulted]
        levels = [(count.level, count.actions, count.completed) for count in fair]
        return cls(game=attempt.game, seed=attempt.seed, levels=levels, cut_short=attempt.faulted)


class ReleaseContents(BaseModel, frozen=True):
    """Stored documents are read with this for ever: a new field needs a default."""

    format: Literal[1] = 1
    study: str
    simulated: bool
    rule: str
    participants: int  # with the fewest people who can have played the imported runs
    has_imported_runs: bool = False
    target: int
    runs_counted: int
    runs_left_out: Mapping[str, int]  # by reason
    games: list[FrozenGame] = []  # empty in a release from before they were frozen
    levels: list[FrozenLevel]
    levels_without_hand_exclusions: list[FrozenLevel] | None  # none if there were none
    # Each participant's counted runs; a run with no participant stands alone. Both lists are
    # sorted by their counts, so a place says nothing of who arrived or what was played first.
    players: list[list[UnlinkedRun]]
    seals: list[str]  # one for each run, sorted

    def unlinked_attempts(self) -> list[Attempt]:
        """The counted runs, erased ones too, with places in `players` for ids. For resampling."""
        return [
            Attempt(
                run=f"{player}-{place}",
                game=run.game,
                seed=run.seed,
                levels=[LevelCount(*level) for level in run.levels],
                faulted=run.cut_short,
                participant_id=player,
            )
            for player, runs in enumerate(self.players, start=1)
            for place, run in enumerate(runs, start=1)
        ]

    @property
    def level_counts(self) -> dict[GameKey, int]:
        """Of the games whose number of levels was known."""
        return {(each.game, each.seed): n for each in self.games if (n := each.counts.levels)}

    @property
    def runs_excluded_by_hand(self) -> int:
        return sum(runs for reason, runs in self.runs_left_out.items() if is_by_hand(reason))


def is_by_hand(exclusion: str | None) -> bool:
    return (exclusion or "").startswith("hand_")


def checksum_of(document: str) -> str:
    return hashlib.sha256(document.encode()).hexdigest()
