"""The rule of each bundled task, as a program. Each takes a grid that it may change."""

from collections import Counter

import numpy as np
from scipy import ndimage

BLACK, BLUE, RED, GREEN, YELLOW, GREY, SKY = 0, 1, 2, 3, 4, 5, 8


def tutorial(grid):
    """Blue turns yellow."""
    return np.where(grid == BLUE, YELLOW, grid)


def shadows(grid):
    """Each cell casts a grey shadow, one down and one to the right."""
    cast = np.pad(grid > 0, ((1, 0), (1, 0)))[:-1, :-1]
    return np.where(cast & (grid == BLACK), GREY, grid)


def wings(grid):
    """The picture is mirrored in the grey line."""
    is_upright = (grid == GREY).all(axis=0).any()
    return np.maximum(grid, np.flip(grid, axis=int(is_upright)))


def beads(grid):
    """Beads fall until the floor, a grey shelf or another bead stops them."""
    for _ in grid:
        falls = (grid[:-1] != BLACK) & (grid[:-1] != GREY) & (grid[1:] == BLACK)
        grid[1:][falls], grid[:-1][falls] = grid[:-1][falls], BLACK
    return grid


def ponds(grid):
    """A drop fills its pond, unless the grey bank has a gap."""
    areas, _ = ndimage.label(np.pad(grid, 1) != GREY)
    outside, areas = areas[0, 0], areas[1:-1, 1:-1]
    for y, x in np.argwhere((grid != BLACK) & (areas > 0) & (areas != outside)):
        grid[areas == areas[y, x]] = grid[y, x]
    return grid


def tally(grid):
    """A bar for each colour, as high as its count, the highest first."""
    counts = Counter(grid[grid > 0].tolist()).most_common()
    top = counts[0][1]
    return np.array([[BLACK] * (top - count) + [colour] * count for colour, count in counts]).T


def weave(grid):
    """Threads run from the top and the left, over and under in turn. The first across is over."""
    across, down = np.flatnonzero(grid[:, 0]), np.flatnonzero(grid[0])
    grid[:, down] = grid[0, down]
    for turn, y in enumerate(across):
        grid[y] = grid[y, 0]
        under = down[1 - turn % 2 :: 2]
        grid[y, under] = grid[0, under]
    return grid


def stamps(grid):
    """Each cell of the plan below the line becomes the 3×3 stamp of its colour."""
    shelf, below = grid[:3], grid[4:]
    blocks = [shelf[:, x : x + 3] for x in range(0, shelf.shape[1], 4)]
    by_colour = {BLACK: np.zeros((3, 3), int)} | {block.max(): block for block in blocks}
    plan = below[ndimage.find_objects((below > 0).astype(int))[0]]
    return np.block([[by_colour[colour] for colour in row] for row in plan])


def beams(grid):
    """A beam leaves the edge. It turns to its right at red, and to its left at green."""
    ((y, x),) = np.argwhere(grid == SKY)
    height, width = grid.shape
    dy, dx = int(y == 0) - int(y == height - 1), int(x == 0) - int(x == width - 1)
    while 0 <= y < height and 0 <= x < width:
        if grid[y, x] == RED:
            dy, dx = dx, -dy
        elif grid[y, x] == GREEN:
            dy, dx = -dx, dy
        else:
            grid[y, x] = SKY
        y, x = y + dy, x + dx
    return grid
