"""Reads a recording line by line. Which of the lines count is for `plays` to say."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import IO, Any

from pydantic_core import from_json

from studyplatform.engine.contract import Action, State
from studyplatform.engine.frames import hash_frame, pack_frames
from studyplatform.engine.recordings import fields
from studyplatform.files.text import open_text

MAX_LINES = 200_000
MAX_LINE_LENGTH = 16 * 2**20  # arcengine allows an action 1,000 frames, of 13 kB each
MAX_DEPTH = 200  # pydantic's JSON parser stops there
_NOT_JSON = "it is not a JSON object; a recording has one on each line"
_UNKNOWN_FORMAT = "this is an unknown format; a recording’s lines hold game_id and action_input"
_LOOK_AHEAD = 20  # lines, to tell a recording with a bad start from a file of another kind


class BadRecording(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class UnknownFormat(BadRecording):
    """Nothing in the file shows that it was meant as a recording."""


@dataclass(frozen=True, slots=True)
class Line:
    """An action and its answer."""

    number: int  # in the file, from 1
    game_id: str
    guid: str  # may be empty
    seed: int | None  # the toolkit does not record it
    at: datetime | None
    action: Action | None  # some recorders do not name the opening
    state: State | None  # none before the game has begun
    levels_completed: int
    level_count: int  # 0 if not stated
    available_actions: tuple[int, ...]
    full_reset: bool
    frames: bytes  # packed; there may be none inside
    frame_hash: str  # empty without frames
    has_reasoning: bool = False


@dataclass
class Recording:
    lines: list[Line] = field(default_factory=list)
    is_cut_short: bool = False  # it ends in the middle of a line, which is dropped
    is_simulated: bool = False


def read_recording(file: IO[bytes], on_line: Callable[[], None] = lambda: None) -> Recording:
    """Raises `BadRecording`. The file must be able to seek back to its start."""
    recording = Recording()
    broken, is_meant, has_entries = 0, False, False
    for number, text in (lines := _numbered(file)):
        on_line()
        is_meant = is_meant or _has_marks(text)
        try:
            if broken:
                raise BadRecording(broken, _NOT_JSON)
            _take(_parsed(number, text), number, recording)
            has_entries = True
        except EOFError:
            broken = number
        except BadRecording:
            if is_meant or any(_has_marks(later) for _, later in islice(lines, _LOOK_AHEAD)):
                raise
            raise UnknownFormat(number, _UNKNOWN_FORMAT) from None
    if has_entries and not is_meant:
        raise UnknownFormat(1, _UNKNOWN_FORMAT)
    recording.is_cut_short = bool(broken)
    return recording


def _has_marks(text: str) -> bool:
    """Of an answer, or of a summary that stands alone."""
    return '"game_id"' in text and ('"action_input"' in text or '"cards"' in text)


def _take(entry: dict[str, Any], number: int, recording: Recording) -> None:
    data = entry.get("data", entry)
    if not isinstance(data, dict):
        raise BadRecording(number, "it is not of the form {timestamp, data}")
    recording.is_simulated |= bool(entry.get("simulated") or data.get("simulated"))
    if _is_an_answer(data):
        recording.lines.append(_line(number, entry.get("timestamp"), data))


def _numbered(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    text = open_text(file)
    for number in range(1, MAX_LINES + 2):
        line = text.readline(MAX_LINE_LENGTH + 1)
        if not line:
            text.detach()  # the file is the caller's to close
            return
        if len(line) > MAX_LINE_LENGTH:
            raise BadRecording(number, f"it is longer than {MAX_LINE_LENGTH // 2**20} MB")
        if line := line.strip(" \t\r\n\ufeff\x1a\0"):
            yield number, line
    raise BadRecording(number, f"a recording may have {MAX_LINES:,} lines; split it")


def _parsed(number: int, text: str) -> Any:
    """Raises `EOFError` if the line is only the start of an object."""
    if not text.startswith("{"):
        raise BadRecording(number, _NOT_JSON)
    try:
        return from_json(text)
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise EOFError from None
        if "recursion limit" in str(error):
            raise BadRecording(number, f"it is nested more than {MAX_DEPTH} deep") from None
    try:
        return json.loads(text)  # slower, but takes the half emoji in an agent's clipped reasoning
    except (ValueError, RecursionError):
        raise BadRecording(number, _NOT_JSON) from None


def _is_an_answer(data: dict[str, Any]) -> bool:
    """Summaries, and what agents note between their actions, are not."""
    return "cards" not in data and bool(data.keys() & {"action_input", "state", "frame"})


def _line(number: int, timestamp: object, data: dict[str, Any]) -> Line:
    sent = data.get("action_input")
    try:
        frames = fields.frames(data.get("frame"))
        return Line(
            number=number,
            game_id=fields.game_id(data.get("game_id")),
            guid=fields.guid(data.get("guid")),
            seed=fields.seed(data.get("seed")),
            at=fields.moment(timestamp),
            action=fields.action(sent),
            state=fields.state(data.get("state")),
            levels_completed=fields.levels(data, "levels_completed", "score"),
            level_count=fields.levels(data, "win_levels", "win_score", default=0),
            available_actions=fields.action_ids(data.get("available_actions")),
            full_reset=data.get("full_reset") is True,
            frames=pack_frames(frames),
            frame_hash=hash_frame(frames[-1]) if frames else "",
            has_reasoning=isinstance(sent, dict) and bool(sent.get("reasoning")),
        )
    except fields.BadField as error:
        raise BadRecording(number, str(error)) from None
