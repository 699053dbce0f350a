"""What a world model must offer, and how its file and its answers are read."""

import reprlib
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from studyplatform.engine.contract import Action
from studyplatform.engine.picture import PALETTE

type Grid = NDArray[np.int16]

UNKNOWN = -1  # a cell of which the model says nothing


class Outcome(StrEnum):
    NOT_FINISHED = "NOT_FINISHED"
    LEVEL_COMPLETED = "LEVEL_COMPLETED"
    GAME_OVER = "GAME_OVER"


class Model(Protocol):
    def predict(self, frame: Grid, action: Action) -> object:
        """The next frame, or a pair of it and an `Outcome`."""


type ModelClass = Callable[[Grid, int], Model]  # from a level's first frame and its number


class BadModel(Exception):
    pass


@dataclass(frozen=True)
class Prediction:
    frame: Grid | None
    outcome: Outcome

    @classmethod
    def read(cls, answer: object) -> Self:
        """Raises `BadModel`."""
        frame, outcome = answer, Outcome.NOT_FINISHED
        if isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], str):
            if answer[1] not in Outcome:
                raise BadModel(f"{answer[1]!r} is not one of {', '.join(Outcome)}")
            frame, outcome = answer[0], Outcome(answer[1])
        if outcome == Outcome.LEVEL_COMPLETED and frame is None:
            return cls(None, outcome)
        return cls(_as_grid(frame), outcome)


def _as_grid(frame: object) -> Grid:
    try:
        cells = np.array(frame)
    except (ValueError, TypeError):
        cells = np.empty(0)
    if cells.ndim != 2 or not cells.size or cells.dtype.kind not in "iuf":
        raise BadModel(f"predict returned {reprlib.repr(frame)}, which is not a grid of numbers")
    if (strange := cells[~np.isin(cells, range(UNKNOWN, len(PALETTE)))]).size:
        raise BadModel(f"predict returned a cell of {strange[0]}; cells are 0 to 15, or -1")
    return cells.astype(np.int16)


@contextmanager
def model_in(path: Path) -> Iterator[ModelClass]:
    """Runs the file. It may import its neighbours, and what it prints goes to standard error."""
    if not path.is_file():
        raise BadModel(f"There is no file {path}.")
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):
            try:
                found = runpy.run_path(str(path), run_name="world_model").get("Model")
            except (Exception, SystemExit) as error:
                raise BadModel(f"{path} cannot be loaded:\n{describe(error)}") from None
            if found is None or not callable(getattr(found, "predict", None)):
                raise BadModel(f"{path} must define a class Model with a method predict.")
            yield found
    finally:
        sys.path.remove(folder)


def describe(error: BaseException) -> str:
    """The traceback, with only the model's own part of it."""
    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent), "<frozen", runpy.__file__)
    report.stack[:] = [at for at in report.stack if not at.filename.startswith(ours)]
    return "".join(report.format()).rstrip()
