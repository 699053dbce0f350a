"""Warm-up: a practice game that teaches the controls and nothing else.

Walk the blue piece to the yellow pad. A strip under the board pictures the control that is needed
next, and flashes when an action does nothing. The game cannot be lost.

1. A winding path needs all four directions (ACTION1-4).
2. Bars close the path. ACTION5 lowers those next to the piece.
3. Balloons close the path. A click (ACTION6) pops one.
4. The straight way crosses a trap that cages the piece. Undo (ACTION7) or a reset frees it, and
   a second way leads round.
"""

from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

Cell = tuple[int, int]
Pixels = NDArray[np.int8]

# @ start   * goal   . path   = bars   o balloon   x trap
LEVELS = (
    (
        "       ",
        " @.... ",
        "     . ",
        " *   . ",
        " ..... ",
        "       ",
    ),
    (
        "       ",
        "       ",
        "@.=.=.*",
        "       ",
        "       ",
        "       ",
    ),
    (
        "       ",
        " @.o.  ",
        "    o  ",
        "    .o*",
        "       ",
        "       ",
    ),
    (
        "       ",
        "       ",
        "@..x..*",
        "  . .  ",
        "  ...  ",
        "       ",
    ),
)

UP, DOWN, LEFT, RIGHT, USE, CLICK, UNDO = range(1, 8)
MOVES = {UP: (0, -1), DOWN: (0, 1), LEFT: (-1, 0), RIGHT: (1, 0)}


# Rules


class State(NamedTuple):
    """Everything that an action can change."""

    piece: Cell
    bars: frozenset[Cell]
    balloons: frozenset[Cell]


class Board:
    """One level's fixed layout and its rules."""

    def __init__(self, rows: tuple[str, ...]) -> None:
        def find(marks: str) -> frozenset[Cell]:
            return frozenset(
                (x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark in marks
            )

        self.path = find("@*.=ox")
        self.traps = find("x")
        (self.goal,) = find("*")
        (piece,) = find("@")
        self.start = State(piece, find("="), find("o"))

    def after(self, state: State, action: int, clicked: Cell | None) -> State:
        """The state that an action other than undo leads to."""
        if state.piece in self.traps:
            return state
        if action == USE:
            return state._replace(bars=state.bars - neighbours(state.piece))
        if action == CLICK:
            return state._replace(balloons=state.balloons - {clicked})
        dx, dy = MOVES[action]
        target = (state.piece[0] + dx, state.piece[1] + dy)
        if target in self.path - state.bars - state.balloons:
            return state._replace(piece=target)
        return state


def neighbours(cell: Cell) -> set[Cell]:
    return {(cell[0] + dx, cell[1] + dy) for dx, dy in MOVES.values()}


# Drawing

WHITE, PALE, GREY, DARK, BLACK, YELLOW = 0, 1, 2, 4, 5, 11
TILE, LEFT_EDGE, TOP_EDGE, STRIP_TOP = 8, 4, 2, 51


def art(text: str) -> Pixels:
    """Pixels from rows of hexadecimal colours, where a dot is transparent."""
    rows = [[-1 if mark == "." else int(mark, 16) for mark in row] for row in text.split()]
    return np.array(rows, dtype=np.int8)


PIECE = art("........ ..9999.. .999999. .909909. .959959. .999999. ..9999.. ........")
GOAL = art("bbbbbbbb bccccccb bcbbbbcb bcb00bcb bcb00bcb bcbbbbcb bccccccb bbbbbbbb")
BARS = art("ffffffff .f.ff.f. .f.ff.f. .f.ff.f. .f.ff.f. .f.ff.f. .f.ff.f. ffffffff")
BALLOON = art("..6666.. .677666. 67076666 67766666 66666666 66666666 .666666. ..6666..")
TRAP = art("2......2 ........ ........ ........ ........ ........ ........ 2......2")
CAGE = art("dddddddd d..dd..d d..dd..d d..dd..d d..dd..d d..dd..d d..dd..d dddddddd")
TRACE = art("........ ..9..9.. .9....9. ........ ........ .9....9. ..9..9.. ........")

KEY = art("11111 11111 11111 22222")
WIDE_KEY = art(" ".join(["f" * 26] * 4 + ["2" * 26]))
MOUSE = art(".66211. 6662111 6662111 6662111 2222222 1111111 1111111 1111111 .11111.")
KEY_PAIR = art(" ".join(["999999999....99999"] * 4 + ["222222222....22222"]))  # the undo shortcut


def stamp(frame: Pixels, pixels: Pixels, x: int, y: int) -> None:
    area = frame[y : y + pixels.shape[0], x : x + pixels.shape[1]]
    np.copyto(area, pixels, where=pixels >= 0)


def corner(cell: Cell) -> Cell:
    return LEFT_EDGE + cell[0] * TILE, TOP_EDGE + cell[1] * TILE


def draw_ground(board: Board) -> Pixels:
    frame = np.full((64, 64), DARK, dtype=np.int8)
    frame[STRIP_TOP:] = BLACK
    for cell in sorted(board.path):
        x, y = corner(cell)
        frame[y : y + TILE, x : x + TILE] = PALE if sum(cell) % 2 else WHITE
        frame[y + TILE : y + TILE + 2, x : x + TILE] = GREY
    for cell in board.traps:
        stamp(frame, TRAP, *corner(cell))
    stamp(frame, GOAL, *corner(board.goal))
    return frame


def draw_hint(frame: Pixels, board: Board, state: State) -> None:
    """Picture the control that the player needs next."""
    if state.piece in board.traps:
        stamp(frame, KEY_PAIR, 23, 55)
    elif state.balloons:
        stamp(frame, MOUSE, 28, 53)
    elif state.bars & neighbours(state.piece):
        stamp(frame, WIDE_KEY, 19, 55)
    else:
        for x, y in ((29, 53), (23, 58), (29, 58), (35, 58)):
            stamp(frame, KEY, x, y)


def draw_ring(frame: Pixels, x: int, y: int, radius: int, colour: int) -> None:
    left, top = max(x - radius, 0), max(y - radius, 0)
    area = frame[top : y + radius + 1, left : x + radius + 1]
    rows, columns = np.indices(area.shape)
    area[np.rint(np.hypot(columns + left - x, rows + top - y)) == radius] = colour


class Screen(RenderableUserDisplay):
    """Shows whichever picture the game last gave it."""

    picture: Pixels

    def render_interface(self, frame: Pixels) -> Pixels:
        return self.picture.copy()


class Warm(ARCBaseGame):
    """Turns each action into a list of pictures, and shows one of them per step."""

    def __init__(self) -> None:
        self.screen = Screen()
        super().__init__(
            game_id="warm",
            levels=[Level() for _ in LEVELS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[UP, DOWN, LEFT, RIGHT, USE, CLICK, UNDO],
        )

    def on_set_level(self, level: Level) -> None:
        self.board = Board(LEVELS[self.level_index])
        self.now = self.board.start
        self.history: list[State] = []
        self.pending: list[Pixels] = []
        self.ground = draw_ground(self.board)
        self.screen.picture = self.draw()

    def step(self) -> None:
        if self.action.id == GameAction.RESET:
            self.complete_action()
            return
        if not self.pending:
            self.pending = self.play(self.action.id.value)
        self.screen.picture = self.pending.pop(0)
        if not self.pending:
            if self.now.piece == self.board.goal:
                self.next_level()
            self.complete_action()

    def play(self, action: int) -> list[Pixels]:
        """Apply an action and return its animation."""
        before = self.now
        if action == UNDO:
            if not self.history:
                return [self.screen.picture]
            self.now = self.history.pop()
            return self.animate(before)
        x, y = int(self.action.data.get("x", 0)), int(self.action.data.get("y", 0))
        clicked = ((x - LEFT_EDGE) // TILE, (y - TOP_EDGE) // TILE)
        self.now = self.board.after(before, action, clicked)
        if self.now != before:
            self.history.append(before)
            return self.animate(before)

        nudge = self.draw(MOVES.get(action, (0, 0)))
        strip = nudge[STRIP_TOP:]
        strip[strip != BLACK] = YELLOW
        if action == CLICK and 0 <= x < 64 and 0 <= y < 64:
            draw_ring(nudge, x, y, 2, GREY)
        elif action == USE:
            x, y = corner(before.piece)
            draw_ring(nudge, x + TILE // 2, y + TILE // 2, 5, GREY)
        return [nudge, nudge, self.screen.picture]

    def animate(self, before: State) -> list[Pixels]:
        now = self.now
        dx, dy = before.piece[0] - now.piece[0], before.piece[1] - now.piece[1]
        frames = [self.draw((dx * left, dy * left)) for left in (5, 2)]
        for age, frame in enumerate(frames, start=1):
            for x, y in map(corner, before.bars - now.bars):
                stamp(frame, BARS[: -3 * age], x, y + 3 * age)
            for x, y in map(corner, before.balloons - now.balloons):
                draw_ring(frame, x + TILE // 2, y + TILE // 2, 3 + 2 * age, int(BALLOON[4, 4]))
        frames.append(self.draw())
        if now.piece == self.board.goal:
            x, y = corner(now.piece)
            for radius in (6, 10, 14, 18):
                frames.append(self.draw())
                draw_ring(frames[-1], x + TILE // 2, y + TILE // 2, radius, YELLOW)
        return frames

    def draw(self, shift: Cell = (0, 0)) -> Pixels:
        """The current state, with the piece `shift` pixels off its cell."""
        frame, now = self.ground.copy(), self.now
        for cell in now.bars:
            stamp(frame, BARS, *corner(cell))
        for cell in now.balloons:
            stamp(frame, BALLOON, *corner(cell))
        x, y = corner(now.piece)
        stamp(frame, PIECE, x + shift[0], y + shift[1])
        if now.piece in self.board.traps:
            stamp(frame, CAGE, x, y)
            stamp(frame, TRACE, *corner(self.history[-1].piece))  # where undo leads
        draw_hint(frame, self.board, now)
        return frame
