"""`solution.json`: `{"levels": [[action, ...], ...]}`, an action being an id or `[6, x, y]`."""

from typing import Any

from studyplatform.engine.contract import BOARD_SIZE, CLICK, RESET, UNDO, Action

type Solution = list[list[Action]]


def parse_solution(content: Any) -> Solution:
    levels = content.get("levels") if isinstance(content, dict) else None
    if not isinstance(levels, list) or not all(isinstance(each, list) and each for each in levels):
        raise ValueError('expected {"levels": [[action, ...], ...]} with no empty level')
    return [
        [_parse_action(entry, level) for entry in entries]
        for level, entries in enumerate(levels, start=1)
    ]


def dump_solution(solution: Solution) -> dict[str, Any]:
    return {"levels": [[_dump_action(action) for action in level] for level in solution]}


def _parse_action(entry: Any, level: int) -> Action:
    match entry:
        case int() if RESET <= entry <= UNDO and entry != CLICK:
            return Action(entry)
        case [6, int(x), int(y)] if 0 <= x < BOARD_SIZE and 0 <= y < BOARD_SIZE:
            return Action.click(x, y)
    raise ValueError(f"level {level}: {entry!r} is neither an action id nor [6, x, y] on the board")


def _dump_action(action: Action) -> int | list[int]:
    return [CLICK, action.data["x"], action.data["y"]] if action.id == CLICK else action.id
