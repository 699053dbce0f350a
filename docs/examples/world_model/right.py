"""A world model of the game that `studyplatform new_game` writes, made from its frames alone."""

import numpy as np
from numpy.typing import NDArray

from studyplatform.engine.contract import Action

Grid = NDArray[np.int16]
Place = tuple[int, int]

TILE = 8
WHITE, FLOOR, WALL, HOLE, BLUE, GOAL = 0, 1, 4, 5, 9, 11
MOVES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}


def tile(frame: Grid, place: Place) -> Grid:
    x, y = place
    return frame[y * TILE : (y + 1) * TILE, x * TILE : (x + 1) * TILE]


class Model:
    def __init__(self, frame: Grid, level: int) -> None:
        y, x = np.argwhere(frame == BLUE)[0] // TILE
        self.start = self.place = (int(x), int(y))
        self.colour = BLUE
        self.piece = tile(frame, self.start).copy()
        self.ground = frame
        tile(self.ground, self.start)[:] = FLOOR

    def predict(self, frame: Grid, action: Action) -> Grid | tuple[Grid | None, str]:
        if action.id == 0:
            self.place, self.colour = self.start, BLUE
        dx, dy = MOVES.get(action.id, (0, 0))
        place = (self.place[0] + dx, self.place[1] + dy)
        if not (0 <= min(place) <= max(place) < 8):
            return self.draw()
        ahead = tile(self.ground, place)
        corner, middle = ahead[0, 0], ahead[3, 3]
        if corner == GOAL:
            return None, "LEVEL_COMPLETED"
        if middle == HOLE:
            return self.ground, "GAME_OVER"
        if corner == FLOOR:
            self.place = place
            if middle != FLOOR:  # a pool
                self.colour = middle
        elif corner != WALL and self.opens(gate=corner):
            self.place = place
        return self.draw()

    def opens(self, gate: int) -> bool:
        return gate == self.colour

    def draw(self) -> Grid:
        frame = self.ground.copy()
        under = tile(frame, self.place)
        under[self.piece == BLUE] = self.colour
        under[self.piece == WHITE] = WHITE
        return frame
