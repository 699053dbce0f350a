"""What participants are asked."""

import re
from collections.abc import Collection
from enum import StrEnum
from itertools import count
from typing import Self

from django.utils.text import slugify
from pydantic import Field, model_validator

from studyplatform.studies.spec.values import FilledLine, Key, Line, Part

_MAX_SCALE_POINTS = 11
_FILLER = re.compile(
    r"\b(a|an|and|any|are|at|be|can|did|do|does|for|have|how|i|if|in|is|it|of|on|or|that|the|this"
    r"|to|was|were|what|which|will|you|your)\b"
)


class When(StrEnum):
    BEFORE = "before"
    AFTER_GAME = "after_game"
    AFTER_TASK = "after_task"
    END = "end"


class Kind(StrEnum):
    CHOICE = "choice"
    SCALE = "scale"
    NUMBER = "number"
    TEXT = "text"


class Question(Part):
    key: Key
    when: When
    kind: Kind
    text: FilledLine
    required: bool = True
    options: tuple[FilledLine, ...] = Field(default=(), max_length=50)
    minimum: int | None = Field(default=None, ge=-(10**9), le=10**9)
    maximum: int | None = Field(default=None, ge=-(10**9), le=10**9)
    low_label: Line = ""
    high_label: Line = ""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == Kind.CHOICE:
            _require_real_choice(self.options)
        elif self.options:
            raise ValueError("Only a choice has options.")
        low, high = self.minimum, self.maximum
        if self.kind in (Kind.CHOICE, Kind.TEXT) and (low, high) != (None, None):
            raise ValueError("Only a scale or a number has a minimum or a maximum.")
        if self.kind != Kind.SCALE and (self.low_label or self.high_label):
            raise ValueError("Only a scale has labels.")
        if low is not None and high is not None and low >= high:
            raise ValueError("The minimum must be below the maximum.")
        if self.kind == Kind.SCALE:
            if low is None or high is None:
                raise ValueError("A scale needs a minimum and a maximum.")
            if high - low >= _MAX_SCALE_POINTS:
                raise ValueError(f"A scale has at most {_MAX_SCALE_POINTS} points.")
        return self


class Check(Part):
    """A choice with right answers, for eligibility or comprehension."""

    key: Key
    text: FilledLine
    options: tuple[FilledLine, ...] = Field(max_length=50)
    accepted: tuple[FilledLine, ...]

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        _require_real_choice(self.options)
        if not self.accepted:
            raise ValueError("Accept at least one of the options.")
        if strays := [answer for answer in self.accepted if answer not in self.options]:
            raise ValueError(f"The accepted answer {strays[0]!r} is not one of the options.")
        return self


def suggest_key(text: str, taken: Collection[str]) -> str:
    """A question's first telling words, such as `often_play_games`."""
    words = re.findall(r"[a-z][a-z0-9]*", _FILLER.sub("", slugify(text)))
    stem = "_".join(words[:3])[:36] or "question"
    keys = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(key for key in keys if key not in taken)


def _require_real_choice(options: tuple[str, ...]) -> None:
    if len(options) < 2:
        raise ValueError("Give at least two options.")
    if len(set(options)) < len(options):
        raise ValueError("Two options are the same.")
