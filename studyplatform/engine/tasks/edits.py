"""The edits that change an output grid. `static/tasks/grid.js` mirrors them, to show them at once.

Each gives a new grid. Whatever falls outside the grid is left out, so no edit can fail.
"""

from collections.abc import Sequence

import numpy as np

from studyplatform.engine.frames import Frame

STARTING_SIDE = 3


def blank(height: int = STARTING_SIDE, width: int = STARTING_SIDE) -> Frame:
    return np.zeros((height, width), np.uint8)


def resized(grid: Frame, height: int, width: int) -> Frame:
    """What fits is kept, from the top left."""
    return pasted(blank(height, width), 0, 0, grid.tolist())


def painted(grid: Frame, colour: int, cells: Sequence[Sequence[int]]) -> Frame:
    result = grid.copy()
    for x, y in cells:
        if _holds(grid, x, y):
            result[y, x] = colour
    return result


def filled(grid: Frame, x: int, y: int, colour: int) -> Frame:
    """Recolours the cells of one colour that are joined to this one by their sides."""
    result = grid.copy()
    if not _holds(grid, x, y) or grid[y, x] == colour:
        return result
    old, frontier = grid[y, x], [(x, y)]
    while frontier:
        x, y = frontier.pop()
        if _holds(grid, x, y) and result[y, x] == old:
            result[y, x] = colour
            frontier += [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
    return result


def pasted(grid: Frame, x: int, y: int, rows: Sequence[Sequence[int]]) -> Frame:
    result = grid.copy()
    covered = result[y : y + len(rows), x : x + len(rows[0])]
    height, width = covered.shape
    covered[:] = np.array(rows, np.uint8)[:height, :width]
    return result


def _holds(grid: Frame, x: int, y: int) -> bool:
    height, width = grid.shape
    return bool(0 <= x < width and 0 <= y < height)
