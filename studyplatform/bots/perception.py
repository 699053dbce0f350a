"""What the explorer makes of a frame: its objects, and the step counter to look past."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from studyplatform.engine.contract import BOARD_SIZE
from studyplatform.engine.frames import Frame

type Numbers = NDArray[np.intp]

HIDDEN = 16  # a colour that no game has

_CELLS = np.arange(BOARD_SIZE**2).reshape(BOARD_SIZE, BOARD_SIZE)
_LINES = np.concatenate([_CELLS, _CELLS.T])  # the rows, then the columns
# Most counters lie along an edge. Further in, where the game is played, more evidence is needed.
_AT_EDGE = np.tile(np.minimum(_CELLS[0], _CELLS[0, ::-1]) < 4, 2)
_CELLS_PER_TICK = np.where(_AT_EDGE, 4, 1)
_TICKS_TO_BE_SURE = np.where(_AT_EDGE, 3, 8)


def label_objects(frame: Frame) -> Numbers:
    """A number per cell, row by row, shared by the cells of one connected patch of one colour."""
    width = frame.shape[1]
    cells = frame.ravel()
    starts = np.ones(cells.size, dtype=bool)
    starts[1:] = cells[1:] != cells[:-1]
    starts[::width] = True
    run_of = starts.cumsum() - 1
    # Join runs of one colour to those below them, looking once at each pair that touches.
    joins = np.flatnonzero((cells[:-width] == cells[width:]) & (starts[:-width] | starts[width:]))
    upper, lower = run_of[joins], run_of[joins + width]
    root = np.arange(run_of[-1] + 1)
    while ((above := root[upper]) != (below := root[lower])).any():
        np.minimum.at(root, np.maximum(above, below), np.minimum(above, below))
        while ((shortcut := root[root]) != root).any():
            root = shortcut
    labels: Numbers = root[run_of]
    return labels


@dataclass
class _Streak:
    """Small changes on one line, each of the same colours and next to the one before."""

    colours: tuple[int, int]
    cells: set[int] = field(default_factory=set)
    ticks: int = 0
    causes: set[Hashable] = field(default_factory=set)

    def continues_with(self, colours: tuple[int, int], cells: list[int]) -> bool:
        gap = min(abs(new - old) for new in cells for old in self.cells)
        return colours == self.colours and 0 < gap <= 2


class CounterFinder:
    """Finds bars, along a row or a column, that creep one way whatever the player does.

    With such a bar in view no frame would ever repeat, and every action would seem to work.
    """

    def __init__(self) -> None:
        self._streaks: dict[int, _Streak] = {}
        self._bars: list[int] = []

    def watch(self, before: Frame, after: Frame, cause: Hashable) -> bool:
        """Take note of one action's effect. True if it gave a new bar away."""
        differs = before != after
        changed = np.concatenate([differs, differs.T])
        changed[self._bars] = False
        counts = changed.sum(axis=1)
        too_many = counts > _CELLS_PER_TICK
        self._streaks = {line: each for line, each in self._streaks.items() if not too_many[line]}
        known = len(self._bars)
        for line in np.flatnonzero((counts > 0) & ~too_many).tolist():
            cells = np.flatnonzero(changed[line]).tolist()
            first = _LINES[line, cells[0]]
            colours = (int(before.flat[first]), int(after.flat[first]))
            streak = self._streaks.get(line)
            if not (streak and streak.continues_with(colours, cells)):
                streak = _Streak(colours)
            streak.cells.update(cells)
            streak.ticks += 1
            streak.causes.add(cause)
            self._streaks[line] = streak
            # A trail that one key draws is part of the game.
            if streak.ticks >= _TICKS_TO_BE_SURE[line] and len(streak.causes) > 1:
                self._bars.append(line)
        return len(self._bars) > known

    def hide(self, frame: Frame) -> Frame:
        if not self._bars:
            return frame
        board = frame.copy()
        board.ravel()[_LINES[self._bars]] = HIDDEN
        return board
