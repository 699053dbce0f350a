"""Writes a table as CSV and Parquet at once. It loads pyarrow, so no web process imports it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from studyplatform.files.columns import Column, Kind, Value, as_blocks, csv_header, csv_lines

_ROWS_PER_GROUP = 50_000
_BLOCKS_PER_GROUP = 100  # a small block costs more than its rows
_TYPES = {
    Kind.TEXT: pa.string(),
    Kind.INTEGER: pa.int64(),
    Kind.NUMBER: pa.float64(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.TIME: pa.timestamp("ms", tz="UTC"),
}


class TableFiles[Row]:
    """`NAME.csv` and `NAME.parquet`, which are complete once `stack` has closed."""

    def __init__(
        self, folder: Path, name: str, columns: Sequence[Column[Row]], stack: ExitStack
    ) -> None:
        self.row_count = 0
        self._columns = columns
        self._schema = pa.schema(
            pa.field(each.name, _TYPES[each.kind], metadata={"description": each.description})
            for each in columns
        )
        self._waiting: list[Any] = []
        self._csv = stack.enter_context(
            (folder / f"{name}.csv").open("w", encoding="utf-8", newline="")
        )
        self._csv.write(csv_header(columns))
        parquet = stack.enter_context((folder / f"{name}.parquet").open("wb"))
        self._parquet = stack.enter_context(
            pq.ParquetWriter(parquet, self._schema, compression="zstd")
        )
        stack.callback(self._write_group)

    def add(self, rows: Iterable[Row], pulse: Callable[[], None]) -> None:
        for block in as_blocks(self._columns, rows):
            pulse()
            self.row_count += len(block[0])
            self._csv.write(csv_lines(block))
            arrays = list(map(_array, self._columns, block))
            self._waiting.append(pa.record_batch(arrays, schema=self._schema))
            is_full = sum(map(len, self._waiting)) >= _ROWS_PER_GROUP
            if is_full or len(self._waiting) >= _BLOCKS_PER_GROUP:
                self._write_group()

    def _write_group(self) -> None:
        if self._waiting:
            self._parquet.write_table(pa.Table.from_batches(self._waiting))
            self._waiting = []


def _array(column: Column[Any], values: Sequence[Value]) -> Any:
    if column.kind == Kind.TEXT:
        # Empty text is null, as it is to whoever reads the CSV.
        values = [None if value is None else str(value) or None for value in values]
    return pa.array(values, _TYPES[column.kind])
