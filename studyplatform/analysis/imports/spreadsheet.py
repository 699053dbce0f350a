"""Reads delimited text as people and spreadsheets really save it."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

MAX_BYTES = 50 * 2**20
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_TRUTHS = dict.fromkeys(["true", "yes", "1", "t", "y"], True) | dict.fromkeys(
    ["false", "no", "0", "f", "n"], False
)
# A spreadsheet may show 12 as 12.0 or 12,00. Three zeros could be a thousands separator.
_WHOLE_NUMBER = re.compile(r"\+?([0-9]{1,12})(?:[.,]0{1,2})?")
_GROUPING_SPACE = re.compile(r"(?<=[0-9])\s(?=[0-9]{3}\b)")  # 1 200, which can mean nothing else


class BadFile(Exception):
    """A file that is refused whole. The message names it, the row and the cause."""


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
    """The rows below the header that holds the `required` columns. Empty rows are skipped."""
    text = _read_text(path)
    delimiter, header_line, header = _find_header(path.name, text, required)
    for line, cells in _records(path.name, text, delimiter):
        if line <= header_line or not any(cells) or _names(cells) == header:
            continue
        row = Row(path.name, line, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.problem(f"it has {len(cells)} values, but the header has {len(header)}")
        yield row


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise BadFile(f"{path.name} is larger than {MAX_BYTES // 2**20} MB; split it by game")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BadFile(f"{path.name} is a workbook or an archive; save it as CSV")
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.rstrip("\x1a")
    raise BadFile(f"{path.name} is not text; save it as CSV in UTF-8")


def _likely_encodings(content: bytes) -> list[str]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ["utf-16", "utf-32"]
    if b"\0" in content[:2]:
        return ["utf-16-be" if content[0] == 0 else "utf-16-le"]
    return ["utf-8-sig", "cp1252"]


def _records(file_name: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.replace("\ufeff", "").replace("\u200b", "").strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise BadFile(f"{file_name}, row {line}: a value never ends; check its quotes") from None


def _names(cells: list[str]) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in cells]


def _find_header(
    file_name: str, text: str, required: Collection[str]
) -> tuple[str, int, list[str]]:
    candidates = [
        (delimiter, line, _names(cells))
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(file_name, text, delimiter), _ROWS_ABOVE_HEADER)
    ]
    if not text.strip():
        raise BadFile(f"{file_name} is empty")
    delimiter, line, header = max(candidates, key=lambda each: len({*each[2]} & {*required}))
    if missing := [name for name in required if name not in header]:
        raise BadFile(
            f"{file_name}, row {line}: the header lacks {', '.join(missing)}; "
            f"it needs the columns {', '.join(required)}"
        )
    if repeated := [name for name in required if header.count(name) > 1]:
        raise BadFile(f"{file_name}, row {line}: the column {repeated[0]} appears twice")
    return delimiter, line, header
