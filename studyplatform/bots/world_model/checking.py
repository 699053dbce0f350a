"""Asks a model about each recorded transition, and compares its answer with what happened."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studyplatform.bots.world_model.interface import (
    UNKNOWN,
    BadModel,
    Grid,
    Model,
    ModelClass,
    Outcome,
    Prediction,
    describe,
)
from studyplatform.engine.contract import Action, State
from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.recordings import Line, Play


@dataclass(frozen=True)
class Transition:
    file: str
    line: int
    game: str
    level: int
    number: int  # of the action, in its play
    action: Action
    before: Grid
    after: Grid
    outcome: Outcome


@dataclass(frozen=True)
class Mismatch:
    transition: Transition
    cause: str
    predicted: Grid | None = None


@dataclass
class Check:
    model_class: ModelClass
    levels: defaultdict[tuple[str, int], Counter[bool]] = field(
        default_factory=lambda: defaultdict(Counter)
    )  # by game and level, how many transitions matched and how many did not
    without_frames: int = 0
    cells: int = 0
    unknown_cells: int = 0
    first_mismatch: Mismatch | None = None

    @property
    def checked(self) -> int:
        return sum(tally.total() for tally in self.levels.values())

    @property
    def matched(self) -> int:
        return sum(tally[True] for tally in self.levels.values())

    def add(self, file: str, play: Play) -> None:
        """The model always gets the recorded frame, so one mistake does not spoil the rest."""
        model: Model | None = None
        lines = ((line, _last_frame(line)) for line in [play.opening, *play.steps])
        for number, ((last, before), (line, after)) in enumerate(pairwise(lines), start=1):
            level, outcome = last.levels_completed + 1, _outcome(last, line)
            if before is None or after is None or line.action is None:
                self.without_frames += 1
                model = None
                continue
            transition = Transition(
                file, line.number, line.game_id, level, number, line.action, before, after, outcome
            )
            mismatch: Mismatch | None
            try:
                if model is None:
                    model = self.model_class(before.copy(), level)
                prediction = Prediction.read(model.predict(before.copy(), line.action))
            except BadModel as error:
                mismatch = Mismatch(transition, f"{error}.")
            except (Exception, SystemExit) as error:
                mismatch = Mismatch(transition, f"The model raised an error.\n{describe(error)}")
            else:
                cause = self._compare(transition, prediction)
                mismatch = Mismatch(transition, cause, prediction.frame) if cause else None
            self.levels[line.game_id, level][mismatch is None] += 1
            self.first_mismatch = self.first_mismatch or mismatch
            if outcome == Outcome.LEVEL_COMPLETED:
                model = None

    def _compare(self, transition: Transition, prediction: Prediction) -> str:
        expected, predicted = transition.after, prediction.frame
        if prediction.outcome != transition.outcome:
            return f"The outcome was {transition.outcome}, but the model says {prediction.outcome}."
        if transition.outcome == Outcome.LEVEL_COMPLETED or predicted is None:
            return ""  # the frame shows the next level, which no rule foretells
        if predicted.shape != expected.shape:
            return f"The frame has shape {expected.shape}, but the model’s has {predicted.shape}."
        self.cells += predicted.size
        self.unknown_cells += int((predicted == UNKNOWN).sum())
        wrong = np.argwhere(wrong_cells(expected, predicted))
        if not wrong.size:
            return ""
        y, x = wrong[0]
        return (
            f"Cells that differ: {len(wrong):,}. The first is at x={x}, y={y}: "
            f"expected {expected[y, x]}, predicted {predicted[y, x]}."
        )


def wrong_cells(expected: Grid, predicted: Grid) -> NDArray[np.bool_]:
    wrong: NDArray[np.bool_] = (predicted != expected) & (predicted != UNKNOWN)
    return wrong


def _last_frame(line: Line) -> Grid | None:
    """A transparent cell that a game left in its frame is -1 again, as the game drew it."""
    frames = unpack_frames(line.frames)
    return frames[-1].astype(np.int8).astype(np.int16) if frames else None


def _outcome(last: Line, line: Line) -> Outcome:
    if line.levels_completed > last.levels_completed or line.state == State.WIN:
        return Outcome.LEVEL_COMPLETED
    return Outcome.GAME_OVER if line.state == State.GAME_OVER else Outcome.NOT_FINISHED
