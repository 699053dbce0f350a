"""The values on a recording's line, however they are spelled."""

import reprlib
from datetime import UTC, datetime
from typing import Any

import numpy as np

from studyplatform.engine.contract import (
    BOARD_SIZE,
    CLICK,
    MAX_LEVELS,
    RESET,
    UNDO,
    UNKNOWN_ACTION,
    Action,
    State,
)
from studyplatform.engine.folders import GAME_ID
from studyplatform.engine.frames import Frame
from studyplatform.files.text import UNREADABLE

_ACTION_IDS = {
    "RESET": RESET,
    "UNKNOWN": UNKNOWN_ACTION,
    **{str(number): number for number in range(UNDO + 1)},
    **{f"ACTION{number}": number for number in range(1, UNDO + 1)},
}
_STATES = {**State.__members__, "NOT_PLAYED": None, "NOT_STARTED": None}
_brief = reprlib.Repr(maxlevel=3, maxlist=2, maxdict=2).repr
_MAX_GUID_LENGTH = 150
_YEARS = range(1970, 3000)


class BadField(Exception):
    def __init__(self, name: str, value: object, expected: str) -> None:
        found = "missing" if value is None else _brief(value)
        super().__init__(f"{name} is {found}, but must be {expected}")


def game_id(value: object) -> str:
    if not (isinstance(value, str) and GAME_ID.fullmatch(value.strip())):
        raise BadField("game_id", value, "an id such as ab12-v1")
    return value.strip()


def guid(value: object) -> str:
    text = "" if value is None else str(value).strip()
    if UNREADABLE in text:
        raise BadField("guid", value, "UTF-8 text; save the file as UTF-8")
    if len(text) > _MAX_GUID_LENGTH or not text.isprintable():
        raise BadField("guid", value, f"an id of up to {_MAX_GUID_LENGTH} characters")
    return text


def seed(value: object) -> int | None:
    number = _whole_number(value)
    if value is not None and (number is None or number < 0):
        raise BadField("seed", value, "a whole number from 0")
    return number


def moment(value: object) -> datetime | None:
    """No count rests on the time, so one that cannot be read is just unknown."""
    try:
        if isinstance(value, int | float):
            read = datetime.fromtimestamp(value, UTC)
        else:
            read = datetime.fromisoformat(str(value).strip())
    except (ValueError, OverflowError, OSError):
        return None
    if read.year not in _YEARS:
        return None
    return read.astimezone(UTC) if read.tzinfo else read.replace(tzinfo=UTC)


def state(value: object) -> State | None:
    if _name(value) not in _STATES:
        raise BadField("state", value, "NOT_FINISHED, WIN or GAME_OVER")
    return _STATES[_name(value)]


def levels(data: dict[str, Any], name: str, older_name: str, default: int | None = None) -> int:
    value = next((data[key] for key in (name, older_name) if data.get(key) is not None), default)
    number = _whole_number(value)
    if number is None or not 0 <= number <= MAX_LEVELS:
        raise BadField(f"{name} (or {older_name})", value, f"a whole number up to {MAX_LEVELS}")
    return number


def action(value: object) -> Action | None:
    if value is None:
        return None
    if not isinstance(value, dict):
        raise BadField("action_input", value, "an object with an id")
    action_id, data = _action_id(value.get("id"), "action_input.id"), value.get("data")
    if action_id == CLICK and isinstance(data, dict):
        x, y = _whole_number(data.get("x")), _whole_number(data.get("y"))
        if x is not None and y is not None:
            return Action.click(x, y)
    return Action(action_id)


def action_ids(value: object) -> tuple[int, ...]:
    if not isinstance(value, list):
        return ()
    return tuple(dict.fromkeys(_action_id(each, "an available action") for each in value))


def frames(value: object) -> list[Frame]:
    if value is None or value == []:
        return []
    try:
        grids = np.array(value, dtype=np.int16, ndmin=3)
    except (ValueError, TypeError, OverflowError):
        grids = np.empty(0, np.int16)
    if grids.ndim != 3 or not all(0 < side <= BOARD_SIZE for side in grids.shape[1:]):
        expected = f"a list of grids of numbers, up to {BOARD_SIZE}×{BOARD_SIZE}"
        raise BadField("frame", value, expected)
    return list(grids.astype(np.uint8))


def _action_id(value: object, name: str) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if _name(value) not in _ACTION_IDS:
        raise BadField(name, value, "0 to 7, RESET, or ACTION1 to ACTION7")
    return _ACTION_IDS[_name(value)]


def _name(value: object) -> str:
    """Python prints an enum's member with its class, as in `GameAction.RESET`."""
    text = str(value).strip().upper() if isinstance(value, str | int) else ""
    return text.removeprefix("GAMEACTION.").removeprefix("GAMESTATE.")


def _whole_number(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**31 else None
