"""Reads a study's file as editors really save it, and says where each mistake is."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, Any, Self

from django.core.exceptions import ValidationError

from studyplatform.files import BadFile, text_of
from studyplatform.studies.spec.mistakes import KeyPath, Mistake, Mistakes, checked
from studyplatform.studies.spec.study import StudySpec

_MAY_END_A_LONG_VALUE = re.compile(r"""["']{3}|[\]}]""")


def lines_of_keys(text: str) -> dict[KeyPath, int]:
    lines: dict[KeyPath, int] = {}
    lengths: dict[KeyPath, int] = {}  # of the lists of tables so far
    table: KeyPath = ()
    for number, is_header, parsed in _statements(text):
        path = () if is_header else table
        value: Any = parsed
        while isinstance(value, dict) and len(value) == 1:
            ((key, value),) = value.items()
            path = (*path, key)
            lines.setdefault(path, number)
            if is_header and isinstance(value, list):
                lengths[path] = lengths.get(path, 0) + 1
            if path in lengths:
                path = (*path, lengths[path] - 1)
                lines.setdefault(path, number)
        if is_header:
            table = path
    return lines


def _statements(text: str) -> Iterator[tuple[int, bool, dict[str, Any]]]:
    """A statement is the fewest lines that are TOML by themselves."""
    pending: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        pending.append(line)
        if len(pending) > 1 and not _MAY_END_A_LONG_VALUE.search(line):
            continue
        try:
            parsed = tomllib.loads("\n".join(pending))
        except tomllib.TOMLDecodeError:
            continue
        yield number - len(pending) + 1, pending[0].lstrip().startswith("["), parsed
        pending = []


MAX_BYTES = 2**20
_MOST_MISTAKES = 20
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


@dataclass(frozen=True)
class StudyFile:
    name: str
    text: str

    @classmethod
    def read(cls, name: str, file: IO[bytes]) -> Self:
        content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValidationError(f"{name} is larger than 1 MB, so it is not a study’s file.")
        try:
            text = text_of(name, content)
        except BadFile as error:
            raise ValidationError(error.sentences) from None
        return cls(name, re.sub(r"\r+\n|\r", "\n", text).lstrip("\ufeff").rstrip("\x1a"))

    def spec(self, **overrides: str) -> StudySpec:
        try:
            values = tomllib.loads(self.text, parse_float=Decimal)  # so that money stays exact
        except tomllib.TOMLDecodeError as error:
            raise ValidationError(self._syntax_mistake(str(error))) from None
        except (ArithmeticError, RecursionError, ValueError):
            raise ValidationError(f"{self.name} holds a value that is too large to read.") from None
        if not values:
            raise ValidationError(f"{self.name} is empty.")
        with self.locating_mistakes():
            return checked(StudySpec, values | overrides)

    @contextmanager
    def locating_mistakes(self) -> Iterator[None]:
        """Adds the file and the line to `Mistakes` about this file's keys."""
        try:
            yield
        except Mistakes as mistakes:
            lines = lines_of_keys(self.text)
            found = sorted(mistakes.found, key=lambda mistake: _line_of(mistake.path, lines))
            told = [self._located(mistake, lines) for mistake in found[:_MOST_MISTAKES]]
            if more := len(found) - len(told):
                told.append(f"{self.name}: and {more} more.")
            raise ValidationError(told) from None

    def _located(self, mistake: Mistake, lines: dict[KeyPath, int]) -> str:
        line = _line_of(mistake.path, lines)
        return f"{self.name}, line {line}: {mistake}" if line else f"{self.name}: {mistake}"

    def _syntax_mistake(self, message: str) -> str:
        lines = self.text.rstrip().split("\n")
        position = _POSITION.search(message)
        number = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
        cause, line = _POSITION.sub("", message), lines[number - 1].strip(" \t")
        if re.search(r"[=\[,]\s*[“”‘’„]", line):  # noqa: RUF001
            cause += ". Quotes must be straight"
        elif re.search(r"=\s*\D?\d+,\d+|=\s*[$£€]", line):
            cause += ". Write numbers like 4.50"
        elif "\xa0" in line:
            cause += ". Replace the no-break space with an ordinary one"
        elif cause == "Invalid value":
            cause += ". Text needs quotes, and true and false take small letters"
        return f"{self.name}, line {number}: This is not TOML: {line[:80]!r}. {cause}."


def _line_of(path: KeyPath, lines: dict[KeyPath, int]) -> int:
    """A key that is missing, or is inside a list, is reported where its nearest parent stands."""
    parents = (path[:length] for length in range(len(path), 0, -1))
    return next((lines[parent] for parent in parents if parent in lines), 0)
