"""What a set of files offers a study, once it has been read."""

import io
import pickle
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO

from studyplatform.analysis.attempts import Attempt, GameKey
from studyplatform.analysis.selection import Exclusion, exclusion_given
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.play.models import EndReason
from studyplatform.play.services.imports import CountedRun

_EXAMPLES = 3


class Shelf[Value]:
    """Keeps values in a scratch file of ours, so that an import's logs need not fit in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, value: Value) -> int:
        place = self._file.seek(0, io.SEEK_END)
        pickle.dump(value, self._file)
        return place

    def get(self, place: int) -> Value:
        self._file.seek(place)
        value: Value = pickle.load(self._file)
        return value


type Log = list[dict[str, object]]  # the fields of each `LoggedAction`


@dataclass(frozen=True, eq=False)
class OfferedRun:
    run: CountedRun
    where: str  # its file, with the row or line
    log: int | None = None  # its place on the shelf
    dataset: str = ""  # where the one that it is part of lies
    hand_reason: str = ""  # if it was excluded by hand

    @property
    def attempt(self) -> Attempt:
        run = self.run
        ground = Exclusion(run.left_out_as) if run.left_out_as else None
        return Attempt(
            run=f"offered {run.source_id}",
            game=run.game_identifier,
            seed=run.seed,
            levels=run.levels,
            exclusion=exclusion_given(run.as_run(None), ground),
            faulted=run.end_reason == EndReason.FAULT,
        )


@dataclass
class Offer:
    logs: Shelf[Log]
    installed: Mapping[str, int]  # how many levels each game in the catalogue has
    seed: int  # for files that name none
    runs: list[OfferedRun] = field(default_factory=list)
    level_counts: dict[GameKey, int] = field(default_factory=dict)  # as the files state them
    problems: list[str] = field(default_factory=list)
    _noted: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self._spellings = {game.lower(): game for game in self.installed}

    def spelling_of(self, game: str) -> str:
        return self._spellings.get(game.lower(), game.lower())

    def most_levels_of(self, game: str) -> int:
        return self.installed.get(game, MAX_LEVELS)

    def state_levels(self, game: GameKey, count: int) -> None:
        self.level_counts[game] = max(count, self.level_counts.get(game, 0))

    def note(self, remark: str, where: str) -> None:
        """A remark is made once, however many files it applies to."""
        self._noted[remark].append(where)

    @property
    def notes(self) -> list[str]:
        return [f"{remark}: {_listed(places)}." for remark, places in self._noted.items()]


def _listed(places: list[str]) -> str:
    more = len(places) - _EXAMPLES
    return ", ".join(places[:_EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")


def file_label(name: str) -> str:
    """As much of a file's name as a run can hold."""
    return name[-255:]
