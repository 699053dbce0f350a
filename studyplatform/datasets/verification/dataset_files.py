"""Reads an exported dataset, in a folder or a zip, a few rows at a time."""

import csv
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from django.core.exceptions import ValidationError
from pydantic import BaseModel
from pydantic import ValidationError as Mismatch

from studyplatform.datasets.exports.descriptors import DATA_PACKAGE
from studyplatform.datasets.exports.tables import TABLES
from studyplatform.datasets.verification.report import Difference, shown
from studyplatform.files.columns import Kind
from studyplatform.files.text import open_text
from studyplatform.scoring.baselines import Rule

type Row = dict[str, Any]

_ROWS_AT_A_TIME = 5000
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, zlib.error, zipfile.BadZipFile)
_PARSERS: dict[Kind, Callable[[str], object]] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.NUMBER: float,
    Kind.BOOLEAN: {"true": True, "false": False}.__getitem__,
    Kind.TIME: datetime.fromisoformat,
}


class Unreadable(Exception):
    def __init__(self, where: str, what: str) -> None:
        self.difference = Difference(where, what)


class Options(BaseModel):
    """How the dataset was exported."""

    format: int = 1
    public: bool
    rule: Rule
    recordings: bool


class _Package(BaseModel):
    studyplatform: Options


class Dataset:
    """Whatever reads a file raises `Unreadable` if it is missing or damaged."""

    def __init__(self, root: Path | zipfile.Path) -> None:
        self._root = root

    def has(self, name: str) -> bool:
        """Names come from the dataset's own files, so one that leads out of it is not followed."""
        path = PureWindowsPath(name)  # which takes either slash
        try:
            return not path.anchor and ".." not in path.parts and (self._root / name).is_file()
        except OSError:
            return False

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if not self.has(name):
            raise Unreadable(shown(name, longest=200), "the file is missing")
        try:
            with (self._root / name).open("rb") as file:
                yield file
        except (*_DAMAGE, pa.ArrowException) as error:
            raise Unreadable(name, f"it cannot be read: {shown(error, longest=200)}") from None

    def document[Shape: BaseModel](self, name: str, shape: type[Shape]) -> Shape:
        with self.open(name) as file:
            text = open_text(file, "strict").read()
        try:
            return shape.model_validate_json(text)
        except Mismatch as error:
            raise Unreadable(name, _first_mistake(error)) from None

    def options(self) -> Options:
        return self.document(DATA_PACKAGE, _Package).studyplatform

    def csv_rows(self, table: str) -> Iterator[Row]:
        """A cell that is not of its column's kind stays text, and so differs where it stands."""
        kinds = {each.name: each.kind for each in TABLES[table].columns_for(simulated=False)}
        with self.open(name := f"{table}.csv") as file:
            lines = csv.reader(open_text(file, "strict"))
            header = next(lines, [])
            if missing := [column for column in TABLES[table].key if column not in header]:
                cause = "it was not saved with commas and its header first, as it was exported"
                raise Unreadable(name, f"the column {missing[0]} is missing, or {cause}")
            parsers = [_PARSERS[kinds.get(column, Kind.TEXT)] for column in header]
            for cells in filter(any, lines):
                if len(cells) != len(header):
                    what = f"it has {len(cells)} cells, but the header has {len(header)}"
                    raise Unreadable(f"{name}, line {lines.line_num}", what)
                yield dict(zip(header, map(_parsed, parsers, cells), strict=True))

    def parquet_rows(self, table: str) -> Iterator[Row]:
        with self.open(f"{table}.parquet") as file:
            for batch in pq.ParquetFile(file).iter_batches(_ROWS_AT_A_TIME):
                yield from batch.to_pylist()

    def records[Shape: BaseModel](self, table: str, shape: type[Shape]) -> Iterator[Shape]:
        for row in self.csv_rows(table):
            try:
                yield shape.model_validate(row)
            except Mismatch as error:
                where = f"{table}.csv, {describe_row(table, row)}"
                raise Unreadable(where, _first_mistake(error)) from None


@contextmanager
def open_dataset(path: Path) -> Iterator[Dataset]:
    if path.is_dir():
        yield _dataset_in(path, path)
        return
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError) as error:
        raise ValidationError(f"{path} is not a dataset's folder or zip file: {error}.") from None
    with archive:
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise ValidationError(f"{path} has a password. Unpack it, and verify the folder.")
        yield _dataset_in(zipfile.Path(archive), path)


def describe_row(table: str, row: Row) -> str:
    return ", ".join(f"{column} {shown(row.get(column))}" for column in TABLES[table].key)


def _dataset_in(root: Path | zipfile.Path, path: Path) -> Dataset:
    """A zip, and the folder that it was unpacked into, have the dataset one level down."""
    if (dataset := Dataset(root)).has(DATA_PACKAGE):
        return dataset
    inside = [each for each in map(Dataset, root.iterdir()) if each.has(DATA_PACKAGE)]
    if len(inside) > 1:
        raise ValidationError(f"{path} holds {len(inside)} datasets. Name one of them.")
    if not inside:
        raise ValidationError(f"{path} is not an exported dataset: it has no {DATA_PACKAGE}.")
    return inside[0]


def _parsed(parse: Callable[[str], object], cell: str) -> object:
    try:
        return parse(cell) if cell else None
    except (ValueError, KeyError):
        return cell


def _first_mistake(error: Mismatch) -> str:
    mistake = error.errors()[0]
    field = ".".join(map(str, mistake["loc"])) or "it"
    return f"{field} cannot be read ({mistake['msg']})"
