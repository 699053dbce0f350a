"""A static task: examples, and test inputs whose outputs are the answers."""

import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple, Self

KIND = "task"
MAX_SIDE = 128  # ARC's grids stop at 30, but other sets have long single rows
MAX_CELLS = 64 * 64
COLOURS = 10
PALETTE = (
    *("#000000", "#0074D9", "#FF4136", "#2ECC40", "#FFDC00"),
    *("#AAAAAA", "#F012BE", "#FF851B", "#7FDBFF", "#870C25"),
)

type Grid = tuple[tuple[int, ...], ...]


class Pair(NamedTuple):
    input: Grid
    output: Grid


@dataclass(frozen=True)
class Task:
    train: tuple[Pair, ...]
    test: tuple[Pair, ...]

    @classmethod
    def from_source(cls, source: str) -> Self:
        """Of a task that was checked before it was stored."""
        parts = json.loads(source)
        train, test = (
            tuple(Pair(as_grid(pair["input"]), as_grid(pair["output"])) for pair in parts[name])
            for name in ("train", "test")
        )
        return cls(train, test)

    @property
    def source(self) -> str:
        parts = {"train": self.train, "test": self.test}
        return _compact({name: [pair._asdict() for pair in each] for name, each in parts.items()})

    @property
    def content_hash(self) -> str:
        return _hashed(self.source)

    @property
    def name(self) -> str:
        """The same for any order of its pairs: having seen one order is having seen the task."""
        return f"{KIND}{_hashed(_compact(sorted({*self.train, *self.test})))[:16]}"

    @property
    def identifier(self) -> str:
        return f"{self.name}-{self.content_hash[:8]}"


def as_grid(rows: list[list[int]]) -> Grid:
    return tuple(map(tuple, rows))


def size_fault(height: int, width: int) -> str:
    """Why no grid can have this size, or nothing."""
    if 1 <= height <= MAX_SIDE and 1 <= width <= MAX_SIDE and height * width <= MAX_CELLS:
        return ""
    return (
        f"it is {height} high and {width} wide. Each must be from 1 to {MAX_SIDE}, "
        f"and a grid has at most {MAX_CELLS:,} cells"
    )


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
