"""Finds the scorecard, or the recorded plays, in the files that someone names."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from studyplatform.agents.offline.sheet import Baselines, ReportedRun, score_runs
from studyplatform.datasets.imports.recordings import UNKNOWN_KINDS, counts_of, naming, recording_in
from studyplatform.engine.contract import MAX_LEVELS, State
from studyplatform.engine.recordings import Play, plays_in
from studyplatform.files import BadFile, Source, sources_in, text_of
from studyplatform.files.sources import printable
from studyplatform.scoring.scores import ScoreRule

_SAME_SCORE = 1e-9
_Count = Annotated[int, Field(ge=0, le=10**12)]
_Levels = Annotated[int, Field(ge=0, le=MAX_LEVELS)]
_Baseline = Annotated[int | float, Field(ge=-1, le=10**12)]  # -1 is the toolkit's "none"
_Score = Annotated[float, Field(allow_inf_nan=False)]


class _Run(BaseModel):
    levels_completed: _Levels
    actions: _Count | None = None
    score: _Score | None = None
    state: str | None = None
    completed: bool | None = None
    level_actions: list[_Count] | None = None
    level_baseline_actions: list[_Baseline] | None = None
    message: str | None = None  # why it has no score

    @model_validator(mode="after")
    def _covers_its_levels(self) -> Self:
        if self.level_actions is not None and len(self.level_actions) < self.levels_completed:
            raise ValueError(f"level_actions lacks some of its {self.levels_completed} levels")
        return self

    def reported(self, game: "_Game") -> ReportedRun:
        listed, baselines = self.level_actions, self.level_baseline_actions or []
        has_baselines = bool(baselines) and min(baselines) >= 0
        # With no baseline the toolkit lists, and counts, only the levels that were reached.
        stated_count = 0 if self.message else game.level_count or 0
        return ReportedRun(
            game=printable(game.id.strip()),
            completed=None if listed is None else listed[: self.levels_completed],
            levels_completed=self.levels_completed,
            level_count=len(baselines) if has_baselines else stated_count,
            actions=sum(listed or []) if self.actions is None else self.actions,
            won=bool(self.completed) or self.state == State.WIN,
            baselines=baselines if has_baselines else None,
            official_score=None if self.message else self.score,
        )


class _Game(BaseModel):
    id: str
    runs: list[_Run] = Field(min_length=1)
    level_count: _Levels | None = None


class Card(BaseModel):
    card_id: str | None = None
    score: _Score | None = None
    environments: list[_Game]
    release: str | None = None  # this and the next are only on this server's cards
    practice_games: list[str] = []

    @classmethod
    def read(cls, document: Any, name: str) -> Self:
        """Raises `BadFile`."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"][:5])) or "its top level"
            cause = problem["msg"].removeprefix("Value error, ")
            raise BadFile(f"{name} is not a scorecard. At {place}: {cause}.") from None

    @property
    def runs(self) -> list[ReportedRun]:
        return [run.reported(game) for game in self.environments for run in game.runs]

    @property
    def baselines(self) -> Baselines:
        name = f"release {printable(self.release)}" if self.release else "the scorecard’s own"
        return Baselines(
            name, lambda run: run.baselines, self.practice_games.__contains__, are_the_cards=True
        )

    def rules_that_agree(self) -> list[ScoreRule]:
        """A card does not name its rule, but these give the score that it states."""

        def agrees(rule: ScoreRule) -> bool:
            ours = score_runs(self.runs, rule, self.baselines).score
            return (
                not (ours is None or self.score is None) and abs(ours - self.score) <= _SAME_SCORE
            )

        return [*filter(agrees, ScoreRule)]


type Remark = Callable[[str], None]

_HEAD = 2**17
_RECORDINGS = {".jsonl", ".ndjson"}


@contextmanager
def files_in(paths: Iterable[Path]) -> Iterator[list[Source]]:
    with sources_in(paths, scratch=Path(tempfile.gettempdir())) as sources:
        yield sources


def card_among(sources: Sequence[Source]) -> Card | None:
    """One that lies in a folder of recordings is passed over, like any other file there."""
    for source in sources:
        if (source.is_named or len(sources) == 1) and _is_card(source):
            if len(sources) > 1:
                raise BadFile(f"{source.name} is a scorecard, so it must be scored by itself")
            return _read_card(source)
    return None


def recorded_plays(sources: Sequence[Source], remark: Remark) -> Iterator[tuple[str, Play]]:
    """Each with its file's name, one file in memory at a time. Raises `BadFile`."""
    found = False
    for source in sources:
        if not (source.is_named or _is_recording(source)):
            continue
        recording = recording_in(source, lambda _: None)
        with naming(source):
            plays = plays_in(recording.lines)
        if recording.is_cut_short:
            remark(f"{source.name}: the last line is cut short, and was left out.")
        if recording.is_simulated:
            remark(f"{source.name} is marked simulated.")
        if ignored := sum(play.ignored for play in plays):
            remark(f"{source.name}: actions after a game over or a win, left out: {ignored:,}.")
        if any(play.has_unknown_actions for play in plays):
            remark(f"{source.name}: {UNKNOWN_KINDS}.")
        if not plays and len(sources) > 1:
            remark(f"{source.name}: no game is played in it.")
        found |= bool(plays)
        yield from ((source.name, play) for play in plays)
    if not found:
        where = sources[0].name if len(sources) == 1 else "these files"
        raise BadFile(f"No recorded game was found in {where}.")


def run_of(play: Play) -> ReportedRun:
    completed = [count.actions for count in counts_of(play) if count.completed]
    return ReportedRun(
        game=play.opening.game_id,
        completed=completed,
        levels_completed=len(completed),
        level_count=play.level_count,
        actions=len(play.steps),
        won=play.last.state == State.WIN,
        seed=play.opening.seed,
    )


def _is_recording(source: Source) -> bool:
    first_line = source.opening(_HEAD).partition("\n")[0]
    return source.place.suffix.lower() in _RECORDINGS or '"action_input"' in first_line


def _is_card(source: Source) -> bool:
    start = source.opening(_HEAD)
    if '"level_actions"' in start and '"action_input"' not in start:
        return True
    return not _is_recording(source) and (
        source.place.suffix.lower() == ".json" or '"environments"' in start
    )


def _read_card(source: Source) -> Card:
    with source.open() as file:
        try:
            document = json.loads(text_of(source.name, file.read()))
        except json.JSONDecodeError as error:
            raise BadFile(f"{source.name}, line {error.lineno}: not JSON ({error.msg})") from None
        except (ValueError, RecursionError):
            raise BadFile(f"{source.name} cannot be read as JSON") from None
    return Card.read(document, source.name)
