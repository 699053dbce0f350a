"""Checks what a client sends."""

import time
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from studyplatform.engine.contract import BOARD_SIZE, CLICK, RESET, UNDO, Action
from studyplatform.play.refusals import Refusal, Refused
from studyplatform.play.services.log import Move
from studyplatform.portal.sockets.edits import AnyEdit, Describe

MAX_MESSAGE_LENGTH = 1024
MAX_EDIT_LENGTH = 65_536  # room for a stroke over every cell, or a description in escapes

type _Coordinate = Annotated[int, Field(ge=0, lt=BOARD_SIZE)]
type _Milliseconds = Annotated[int, Field(ge=0, lt=2**31)]


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Ping(_Message):
    type: Literal["ping"]
    waited_ms: _Milliseconds = 0


class Hidden(_Message):
    type: Literal["hidden"]
    ms: _Milliseconds
    spell_ms: _Milliseconds


class _Numbered(_Message):
    n: Annotated[int, Field(ge=1, lt=2**31)]
    think_ms: _Milliseconds | None = None
    device: Literal["keyboard", "mouse", "touch", "pen"] | None = None
    patterns: bool = False

    def _move(self, action: Action, words: str = "") -> Move:
        return Move(self.n, action, self.think_ms, self.device or "", self.patterns, words=words)


class Act(_Numbered):
    type: Literal["act"]
    action: Annotated[int, Field(ge=RESET, le=UNDO)]
    x: _Coordinate | None = None
    y: _Coordinate | None = None

    @model_validator(mode="after")
    def _only_clicks_have_a_place(self) -> Self:
        if {self.x is not None, self.y is not None} != {self.action == CLICK}:
            raise ValueError(f"x and y go with action {CLICK}, and only with it")
        return self

    def as_move(self) -> Move:
        data = {"x": self.x, "y": self.y} if self.action == CLICK else {}
        return self._move(Action(self.action, data))


class Edit(_Numbered):
    type: Literal["edit"]
    edit: AnyEdit

    def as_move(self) -> Move:
        words = self.edit.text if isinstance(self.edit, Describe) else ""
        return self._move(self.edit.as_action(), words)


type Message = Ping | Hidden | Act | Edit

_messages: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def parse_message(text: str | None) -> Message:
    if text is None:
        raise Refused(Refusal.MALFORMED, "Send JSON as text.")
    limit = MAX_EDIT_LENGTH if '"edit"' in text else MAX_MESSAGE_LENGTH
    if len(text) > limit:
        raise Refused(Refusal.TOO_LARGE, f"The limit is {limit} characters.")
    try:
        return _messages.validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        depth = 4 if problem["loc"][:1] == ("edit",) else 2  # down to the tool's own field
        field = "".join(f"{part}: " for part in problem["loc"][1:depth])
        cause = problem["msg"].removeprefix("Value error, ")
        raise Refused(Refusal.MALFORMED, f"{field}{cause}.") from None


class Allowance:
    """A token bucket: so many messages a second, and twice that at once."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._burst = self._left = max(1, 2 * per_second)
        self._counted_at = time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left = min(self._burst, self._left + (now - self._counted_at) * self._per_second)
        self._counted_at = now
        if self._left < 1:
            return False
        self._left -= 1
        return True
