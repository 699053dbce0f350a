"""Reads a scorecard's JSON, as this server and the toolkit write it."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from studyplatform.engine.contract import MAX_LEVELS, State
from studyplatform.files import BadFile, Source, text_of
from studyplatform.files.sources import printable
from studyplatform.scoring.baseline_sources import BaselineSource, score_runs
from studyplatform.scoring.cards import AgentRun
from studyplatform.scoring.recordings import HEAD, is_recording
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

    def as_run(self, game: "_Game") -> AgentRun:
        listed, baselines = self.level_actions, self.level_baseline_actions or []
        has_baselines = bool(baselines) and min(baselines) >= 0
        # With no baseline the toolkit lists, and counts, only the levels that were reached.
        stated_count = 0 if self.message else game.level_count or 0
        return AgentRun(
            game=printable(game.id.strip()),
            completed=(listed or [])[: self.levels_completed],
            levels_completed=self.levels_completed,
            level_count=len(baselines) if has_baselines else stated_count,
            actions=sum(listed or []) if self.actions is None else self.actions,
            won=bool(self.completed) or self.state == State.WIN,
            baselines=baselines if has_baselines else (),
            is_withheld=listed is None,
            stated_score=None if self.message else self.score,
        )


class _Game(BaseModel):
    id: str
    runs: list[_Run] = Field(min_length=1)
    level_count: _Levels | None = None


class ScorecardFile(BaseModel):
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
    def runs(self) -> list[AgentRun]:
        return [run.as_run(game) for game in self.environments for run in game.runs]

    @property
    def baselines(self) -> BaselineSource:
        name = f"release {printable(self.release)}" if self.release else "the scorecard’s own"
        return BaselineSource(
            name, lambda run: run.baselines, self.practice_games.__contains__, are_the_cards=True
        )

    def rules_that_agree(self) -> list[ScoreRule]:
        """A card does not name its rule, but these give the score that it states."""
        card = score_runs(self.runs, ScoreRule.RHAE, self.baselines)
        return [
            rule
            for rule in ScoreRule
            if (ours := card.under(rule).score) is not None
            and self.score is not None
            and abs(ours - self.score) <= _SAME_SCORE
        ]


def card_among(sources: Sequence[Source]) -> ScorecardFile | None:
    """One that lies in a folder of recordings is passed over, like any other file there."""
    for source in sources:
        if (source.is_named or len(sources) == 1) and _is_card(source):
            if len(sources) > 1:
                raise BadFile(f"{source.name} is a scorecard, so it must be scored by itself")
            return _read_card(source)
    return None


def _is_card(source: Source) -> bool:
    start = source.opening(HEAD)
    if '"level_actions"' in start and '"action_input"' not in start:
        return True
    return not is_recording(source) and (
        source.place.suffix.lower() == ".json" or '"environments"' in start
    )


def _read_card(source: Source) -> ScorecardFile:
    with source.open() as file:
        try:
            document = json.loads(text_of(source.name, file.read()))
        except json.JSONDecodeError as error:
            raise BadFile(f"{source.name}, line {error.lineno}: not JSON ({error.msg})") from None
        except (ValueError, RecursionError):
            raise BadFile(f"{source.name} cannot be read as JSON") from None
    return ScorecardFile.read(document, source.name)
