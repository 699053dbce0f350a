"""Columns, and how their values are written as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import batched
from typing import Any

type Value = str | int | float | Decimal | bool | datetime | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_PER_CHUNK = 2000


@dataclass(frozen=True)
class Column[Row]:
    name: str
    description: str
    read: Callable[[Row], Value]


def as_records[Row](columns: Sequence[Column[Row]], rows: Iterable[Row]) -> list[dict[str, Any]]:
    return [{column.name: column.read(row) for column in columns} for row in rows]


def as_csv[Row](columns: Sequence[Column[Row]], rows: Iterable[Row]) -> Iterator[str]:
    """CSV in chunks, so that a table of any length takes little memory."""
    yield _lines([[column.name for column in columns]])
    for chunk in batched(rows, _ROWS_PER_CHUNK):
        yield _lines([_cell(column.read(row)) for column in columns] for row in chunk)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cell(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case datetime():
            return value.isoformat(timespec="milliseconds")
        case str() if value.startswith(_FORMULA_STARTS):
            return f"'{value}"  # a spreadsheet would run it as a formula
    return str(value)
