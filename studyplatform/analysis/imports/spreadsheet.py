"""Reads tables with a known header, as people and spreadsheets really save it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from studyplatform.analysis.imports.sheets import MAX_BYTES, BadFile, Reading, readings_of

__all__ = ["MAX_BYTES", "BadFile", "Row", "parse_rows", "read_rows"]

_ROWS_ABOVE_HEADER = 30
_TRUTHS = dict.fromkeys(["true", "yes", "1", "t", "y"], True) | dict.fromkeys(
    ["false", "no", "0", "f", "n"], False
)
# A spreadsheet may show 12 as 12.0 or 12,00. Three zeros could be a thousands separator.
_WHOLE_NUMBER = re.compile(r"\+?([0-9]{1,12})(?:[.,]0{1,2})?")
_GROUPING_SPACE = re.compile(r"(?<=[0-9])\s(?=[0-9]{3}\b)")  # 1 200, which can mean nothing else


@dataclass(frozen=True)
class Row:
    file_name: str
    number: int  # as a spreadsheet or editor shows it
    cells: dict[str, str]

    def problem(self, cause: str) -> BadFile:
        return BadFile(f"{self.file_name}, row {self.number}: {cause}")

    def text(self, column: str, max_length: int = 200) -> str:
        value = self.cells.get(column, "")
        if not value:
            raise self.problem(f"{column} is empty")
        if len(value) > max_length:
            raise self.problem(f"{column} is longer than {max_length} characters")
        return value

    def whole_number(self, column: str, lowest: int, highest: int) -> int:
        value = self.text(column)
        match = _WHOLE_NUMBER.fullmatch(_GROUPING_SPACE.sub("", value))
        if not match or not lowest <= int(match[1]) <= highest:
            raise self.problem(
                f"{column} is {value!r}, but must be a whole number from {lowest} to {highest}, "
                "in plain digits with no separators"
            )
        return int(match[1])

    def truth(self, column: str) -> bool:
        value = self.text(column)
        if value.lower() not in _TRUTHS:
            raise self.problem(f"{column} is {value!r}, but must be true or false")
        return _TRUTHS[value.lower()]


def read_rows(path: Path, required: Collection[str]) -> Iterator[Row]:
    """As `parse_rows`, for a file on disk."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}") from None
    return parse_rows(path.name, content, required)


def parse_rows(file_name: str, content: bytes, required: Collection[str]) -> Iterator[Row]:
    """The rows of a CSV or xlsx file, below the header that holds the `required` columns."""
    reading, header_line, header = _find_header(file_name, content, required)
    for line, cells in reading():
        if line <= header_line or not any(cells) or _names(cells) == header:
            continue
        row = Row(file_name, line, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.problem(f"it has {len(cells)} values, but the header has {len(header)}")
        yield row


def _names(cells: list[str]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in cells]


def _find_header(
    file_name: str, content: bytes, required: Collection[str]
) -> tuple[Reading, int, list[str]]:
    candidates = [
        (reading, line, _names(cells))
        for reading in readings_of(file_name, content)
        for line, cells in islice(reading(), _ROWS_ABOVE_HEADER)
    ]
    reading, line, header = max(candidates, key=lambda each: len({*each[2]} & {*required}))
    if missing := [name for name in required if name not in header]:
        raise BadFile(
            f"{file_name}, row {line}: the header lacks {', '.join(missing)}; "
            f"it needs the columns {', '.join(required)}"
        )
    if repeated := [name for name in required if header.count(name) > 1]:
        raise BadFile(f"{file_name}, row {line}: the column {repeated[0]} appears twice")
    return reading, line, header
