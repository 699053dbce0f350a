"""What a release's checksum covers. It names no run and no participant, so it outlasts erasure."""

import hashlib
from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from studyplatform.analysis.attempts import Attempt
from studyplatform.analysis.exports.columns import as_records
from studyplatform.analysis.exports.tables import BASELINES
from studyplatform.analysis.models import Baseline
from studyplatform.scoring.counts import LevelCount

type Figure = bool | int | float | str | None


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
            figures=as_records(BASELINES.columns, [baseline])[0],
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


class UnlinkedRun(BaseModel, frozen=True):
    """A counted run with no id and no time: its counts alone."""

    game: str
    seed: int
    levels: list[tuple[int, int, bool]]  # each level reached, its actions, and if it was completed

    @classmethod
    def of(cls, attempt: Attempt) -> Self:
        fair = [count for count in attempt.levels if count.completed or not attempt.faulted]
        levels = [(count.level, count.actions, count.completed) for count in fair]
        return cls(game=attempt.game, seed=attempt.seed, levels=levels)


class Contents(BaseModel, frozen=True):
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
                participant_id=player,
            )
            for player, runs in enumerate(self.players, start=1)
            for place, run in enumerate(runs, start=1)
        ]

    @property
    def runs_excluded_by_hand(self) -> int:
        return sum(runs for reason, runs in self.runs_left_out.items() if is_by_hand(reason))


def is_by_hand(exclusion: str | None) -> bool:
    return (exclusion or "").startswith("hand_")


def checksum_of(document: str) -> str:
    return hashlib.sha256(document.encode()).hexdigest()
