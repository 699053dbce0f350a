"""Reads task files, alone or in folders and zips, and Kaggle's challenges with their solutions."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from studyplatform.catalog.models import MAX_TASK_ID
from studyplatform.engine.task import COLOURS, Grid, Pair, Task, size_fault
from studyplatform.files import BadFile, Limits, Source, sources_in, text_of
from studyplatform.files.sources import printable

LIMITS = Limits(file_bytes=32 * 2**20, total_bytes=256 * 2**20)
MAX_PAIRS = 50  # of examples, and of test inputs
_MISTAKES_SHOWN = 20
_ID = re.compile(r"[^\s,;]([^,;]*[^\s,;])?")  # lists of ids have commas between


@dataclass
class Found:
    tasks: dict[str, Task] = field(default_factory=dict)  # by id
    remarks: list[str] = field(default_factory=list)


def read_tasks(paths: Iterable[Path]) -> Found:
    """Raises `ValidationError`, with the first mistake of each task, unless all are sound."""
    reader = _Reader()
    try:
        with sources_in(paths, scratch=Path(tempfile.gettempdir()), limits=LIMITS) as sources:
            for source in sources:
                if source.is_named or source.place.suffix.lower() == ".json":
                    reader.take(source)
    except BadFile as error:
        raise ValidationError(f"{error}.") from None
    return reader.finish()


class _Reader:
    """Challenges wait until every file is read, since their solutions may come after them."""

    def __init__(self) -> None:
        self._found = Found()
        self._mistakes: list[str] = []
        self._origins: dict[str, str] = {}
        self._challenges: list[tuple[str, str, Any]] = []  # a place, an id and a task
        self._solutions: dict[str, tuple[str, Any]] = {}  # by id: a place and the outputs

    def take(self, source: Source) -> None:
        with self._noting_mistakes():
            content = _json_in(source)
            if _is_task(content):
                self._keep(source.place.stem, _task(content, source.name), source.name)
            elif _holds(content, _is_task):
                self._challenges += [
                    (_within(source, task_id), task_id, task) for task_id, task in content.items()
                ]
            elif _holds(content, _is_list_of_grids):
                for task_id, outputs in content.items():
                    self._keep_solution(task_id, outputs, _within(source, task_id))
            elif source.is_named:
                raise BadFile(
                    f'{source.name} is not a task, which has "train" and "test", '
                    "nor a Kaggle file of challenges or solutions"
                )
            else:
                self._found.remarks.append(f"{source.name} holds no task, and was passed over.")

    def finish(self) -> Found:
        for place, task_id, task in self._challenges:
            with self._noting_mistakes():
                self._keep(task_id, _task(task, place, self._solutions.get(task_id)), place)
        if unused := sorted(self._solutions.keys() - {each[1] for each in self._challenges}):
            place, _ = self._solutions[unused[0]]
            others = f", like {len(unused) - 1:,} more" if unused[1:] else ""
            note = f"{place} is a solution with no challenge{others}."
            (self._found.remarks if self._challenges else self._mistakes).append(note)
        if more := len(self._mistakes[_MISTAKES_SHOWN:]):
            self._mistakes[_MISTAKES_SHOWN:] = [f"And {more:,} more."]
        if self._mistakes:
            raise ValidationError(self._mistakes)
        if not self._found.tasks:
            raise ValidationError("There is no task here. A task is a file that ends in .json.")
        return self._found

    def _keep(self, task_id: str, task: Task, place: str) -> None:
        if not (len(task_id) <= MAX_TASK_ID and _ID.fullmatch(task_id) and task_id.isprintable()):
            raise BadFile(
                f"{place}: an id has 1 to {MAX_TASK_ID} characters, with no comma or semicolon, "
                "and no space at either end"
            )
        first = self._origins.setdefault(task_id, place)
        if self._found.tasks.setdefault(task_id, task) != task:
            raise BadFile(f"{place} has the same id as {first}, but is a different task")

    def _keep_solution(self, task_id: str, outputs: Any, place: str) -> None:
        first, known = self._solutions.setdefault(task_id, (place, outputs))
        if known != outputs:
            self._mistakes.append(f"{place} differs from the solution in {first}.")

    @contextmanager
    def _noting_mistakes(self) -> Iterator[None]:
        try:
            yield
        except BadFile as error:
            self._mistakes.append(f"{error}.")


def _json_in(source: Source) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(values := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise BadFile(f"{source.name} has the key {_shown(key)} twice")
        return values

    with source.open() as file:
        text = text_of(source.name, file.read())
    if not text.strip():
        raise BadFile(f"{source.name} is empty")
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        place = f"{source.name}, line {error.lineno}, column {error.colno}"
        raise BadFile(f"{place}: this is not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise BadFile(f"{source.name} is nested too deeply, or holds an enormous number") from None


def _is_task(content: Any) -> bool:
    """Whether it is meant as one, however wrongly."""
    if not isinstance(content, dict):
        return False
    return any(k.lower() in ("train", "test") and isinstance(content[k], list) for k in content)


def _is_list_of_grids(content: Any) -> bool:
    return isinstance(content, list) and any(isinstance(grid, list) for grid in content)


def _holds(content: Any, is_meant: Callable[[Any], bool]) -> bool:
    return isinstance(content, dict) and any(map(is_meant, content.values()))


def _within(source: Source, task_id: str) -> str:
    return f"{source.name}, task {printable(task_id)[:MAX_TASK_ID]}"


def _task(content: Any, place: str, solution: tuple[str, Any] | None = None) -> Task:
    train, test = (_pairs(content, part, place) for part in ("train", "test"))
    examples = tuple(
        Pair(*(_side(pair, side, f"{place}, example {number}") for side in Pair._fields))
        for number, pair in enumerate(train, start=1)
    )
    answers = _answers(*solution, len(test)) if solution else [None] * len(test)
    tests = tuple(
        _test(pair, answer, f"{place}, test {number}")
        for number, (pair, answer) in enumerate(zip(test, answers, strict=True), start=1)
    )
    return Task(examples, tests)


def _pairs(content: Any, part: str, place: str) -> list[Any]:
    pairs = content.get(part) if isinstance(content, dict) else None
    if not (isinstance(pairs, list) and 1 <= len(pairs) <= MAX_PAIRS):
        raise BadFile(f'{place}: "{part}" must be a list of 1 to {MAX_PAIRS} pairs')
    return pairs


def _answers(place: str, outputs: Any, count: int) -> Sequence[Grid | None]:
    if not isinstance(outputs, list) or len(outputs) != count:
        raise BadFile(f"{place}: it must list one answer for each test input, which makes {count}")
    return [_grid(grid, f"{place}, answer {n}") for n, grid in enumerate(outputs, start=1)]


def _test(pair: Any, answer: Grid | None, place: str) -> Pair:
    given = _side(pair, "input", place)
    own = None if pair.get("output") is None else _side(pair, "output", place)
    if own and answer and own != answer:
        raise BadFile(f"{place}: its output differs from the answer in the file of solutions")
    if output := own or answer:
        return Pair(given, output)
    raise BadFile(f'{place}: the answer is missing. Give its "output", or a file of solutions')


def _side(pair: Any, side: str, place: str) -> Grid:
    if not isinstance(pair, dict) or side not in pair:
        raise BadFile(f'{place}: "{side}" is missing')
    return _grid(pair[side], f"{place}, {side}")


def _grid(rows: Any, place: str) -> Grid:
    if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        raise BadFile(f"{place}: a grid is a list of rows, and a row is a list of numbers")
    height, width = len(rows), len(rows[0]) if rows else 0
    for y, row in enumerate(rows, start=1):
        if len(row) != width:
            raise BadFile(f"{place}, row {y}: its length is {len(row)}, but row 1’s is {width}")
    if fault := size_fault(height, width):
        raise BadFile(f"{place}: {fault}")
    for y, row in enumerate(rows, start=1):
        for x, cell in enumerate(row, start=1):
            if cell not in range(COLOURS) or isinstance(cell, bool):
                raise BadFile(
                    f"{place}, row {y}, column {x}: {_shown(cell)} is not a colour. "
                    f"A colour is a whole number from 0 to {COLOURS - 1}"
                )
    return tuple(tuple(map(int, row)) for row in rows)  # numpy may have written 3 as 3.0


def _shown(value: Any) -> str:
    return "a nested value" if isinstance(value, list | dict) else json.dumps(value)[:40]
