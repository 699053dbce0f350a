"""Plia: fold a sheet to carry the pieces that lie on it into their sockets.

Click the tab at the end of a crease. The smaller side of the sheet folds over the larger and opens
again, leaving its beads at their mirror images. A fold that would press two pieces together springs
back, unless both are ink. A level is complete when every socket holds a piece of its colour and no
piece lies anywhere else. Undo takes back the last fold that changed something.

1. A fold carries everything on its flap.
2. Folds follow one another, across and down, and move some beads but not others.
3. A bead that is put down on a hole falls through, which loses. The order of the folds matters.
4. Ink stays where it is and prints on the paper that touches it, from either side of the crease.
5. Slanted creases fold a corner over, turning rows into columns.
6. Burrs travel both ways: a flap that closes on one carries it back.
7. Everything at once. Ink leaves no print on a hole.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

SIZE = 7  # odd, so that every crease has a smaller side


class Plan(NamedTuple):
    """A level. A capital letter is the socket for the piece with that small letter.

    a b beads    i ink, which starts in a socket    u burr    # hole
    """

    creases: str
    sheet: str


PLANS = (
    Plan(
        "left 3, bottom 3",
        """
        . . . . . . .
        . . . . B . .
        . . . . A A .
        . . . . . . .
        . . . . . . .
        a a . . . . .
        . b . . . . .
        """,
    ),
    Plan(
        "left 1, left 2, right 2, top 2",
        """
        . . . . a . .
        . . . . a . .
        . . . . A . .
        a . A B A . b
        a . A B . . b
        . . . . . . .
        . . . . . . .
        """,
    ),
    Plan(
        "right 2, right 3, top 3, bottom 2",
        """
        . . . . # a .
        . . . . . . .
        . . . . # . .
        . . . B . . #
        . . . B . . .
        . . . A . . b
        . . # b . . .
        """,
    ),
    Plan(
        "left 2, right 3, right 2, top 3, bottom 2",
        """
        . . . . . . .
        . I i . I I .
        . . . . . . .
        . . . . . . .
        . I I . I I .
        . I I . I I .
        . . . . . . .
        """,
    ),
    Plan(
        "left 1, right 3, top 2, bottom 3, top left 5",
        """
        . . . . . . .
        . . . . . . .
        . B A . . . .
        . B A . . . .
        . . A . . . b
        . . . . . . b
        a a a . . . .
        """,
    ),
    Plan(
        "left 1, left 2, right 3, top 1, bottom 2",
        """
        . U . U . . .
        . . . u u . .
        . . . . . . .
        . a A . . . .
        . . A . . . .
        . . a . . . .
        . . . . . . .
        """,
    ),
    Plan(
        "left 2, right 1, top 3, bottom 2, bottom left 5",
        """
        . . . . . . .
        b . . . . . .
        u a # . . . .
        . . A . . I I
        . . . B . . .
        . # . . U . .
        . . . . . # i
        """,
    ),
)

# Rules

INK, BURR = "i", "u"

Cell = tuple[int, int]
State = frozenset[tuple[Cell, str]]


class Crease(NamedTuple):
    """The line nx * x + ny * y = offset, in cells from the sheet's top left corner.

    The flap is the side that (nx, ny) points to.
    """

    nx: int
    ny: int
    offset: int

    def depth(self, cell: Cell) -> float:
        """Positive on the flap, zero on the crease."""
        return self.nx * (cell[0] + 0.5) + self.ny * (cell[1] + 0.5) - self.offset

    def mirror(self, cell: Cell) -> Cell:
        steps = round(2 * self.depth(cell) / (self.nx**2 + self.ny**2))
        return cell[0] - steps * self.nx, cell[1] - steps * self.ny


def parse_crease(text: str) -> Crease:
    """Read "left 2" or "top left 5": so many cells in from that edge or corner."""
    *flap, cells = text.split()
    nx = ("right" in flap) - ("left" in flap)
    ny = ("bottom" in flap) - ("top" in flap)
    return Crease(nx, ny, SIZE * (max(nx, 0) + max(ny, 0)) - int(cells))


class Sheet:
    """The fixed parts of one level, and what a fold does to the pieces."""

    def __init__(self, plan: Plan) -> None:
        marks = {(i % SIZE, i // SIZE): mark for i, mark in enumerate(plan.sheet.split())}
        self.creases = [parse_crease(text) for text in plan.creases.split(",")]
        self.holes = {cell for cell, mark in marks.items() if mark == "#"}
        self.start: State = frozenset((c, mark) for c, mark in marks.items() if mark.islower())
        self.goal: State = frozenset(
            (c, mark.lower()) for c, mark in marks.items() if mark.isupper() or mark == INK
        )

    def clashes(self, state: State, line: Crease) -> list[Cell]:
        """The pieces that this fold would press against another."""
        pieces = dict(state)
        return [
            cell
            for cell, kind in state
            if line.depth(cell)
            and (other := pieces.get(line.mirror(cell)))
            and not kind == other == INK
        ]

    def fold(self, state: State, line: Crease) -> State:
        """The pieces after a fold that has no clashes."""
        after = set()
        for cell, kind in state:
            image = line.mirror(cell)
            touched = all(0 <= part < SIZE for part in image) and image not in self.holes
            if kind == INK:
                after |= {(cell, INK), (image if touched else cell, INK)}
            elif line.depth(cell) > 0 or (kind == BURR and touched):
                after.add((image, kind))
            else:
                after.add((cell, kind))
        return frozenset(after)

    def fallen(self, state: State) -> State:
        return frozenset(piece for piece in state if piece[0] in self.holes)


# Drawing

Picture = NDArray[np.int8]

WHITE, SILVER, GREY, SLATE, CHARCOAL, BLACK, MAGENTA, PINK = range(8)
RED, BLUE, SKY, YELLOW, ORANGE, MAROON, GREEN, PURPLE = range(8, 16)
CLEAR = -1

MARGIN = 6  # room for the tabs, above the sheet and to its left
PITCH = 8  # a cell is seven pixels and a grid line
PAPER = slice(MARGIN, MARGIN + SIZE * PITCH + 1)

BEAD = (" ### ", "#o###", "#####", "#####", " ### ")
RING = (" ##### ", "#     #", "#     #", "#     #", "#     #", "#     #", " ##### ")
BLOT = (" ##  ", "#####", "#####", " ####", " ### ")
SPINY = ("   #   ", " # # # ", "  ###  ", "###o###", "  ###  ", " # # # ", "   #   ")
HOLE = ("#######",) * 7
HOLE_SHADOW = ("#######", *["#      "] * 6)
TAB = ("#####", "#ooo#", "#ooo#", "#ooo#", "#####")
SHRINKING = (BEAD, (" ## ", "####", "####", " ## "), ("###",) * 3, ("##",) * 2, ("#",))


class Look(NamedTuple):
    piece: Sequence[str]
    colour: int


LOOKS = {
    "a": Look(BEAD, BLUE),
    "b": Look(BEAD, ORANGE),
    INK: Look(BLOT, MAGENTA),
    BURR: Look(SPINY, GREEN),
}

# The flap's width as seen from above, frame by frame: negative once it is past upright.
CLOSING = (0.75, 0.25, -0.55, -1.0)
OPENING = (-0.85, -0.35, 0.55, 1.0)


def stamp(picture: Picture, art: Sequence[str], at: Cell, ink: int, inner: int = WHITE) -> None:
    """Draw art centred on a pixel."""
    for y, line in enumerate(art, at[1] - len(art) // 2):
        for x, mark in enumerate(line, at[0] - len(line) // 2):
            if mark != " ":
                picture[y, x] = ink if mark == "#" else inner


def centre(cell: Cell) -> Cell:
    return MARGIN + cell[0] * PITCH + PITCH // 2, MARGIN + cell[1] * PITCH + PITCH // 2


def tab_centre(line: Crease) -> Cell:
    """Just off the end of the crease: above the sheet if it reaches the top, else to the left."""
    if line.nx and 0 < line.offset * line.nx < SIZE:
        return MARGIN + line.offset * line.nx * PITCH, 3
    return 3, MARGIN + line.offset * line.ny * PITCH


def pixel_depths(line: Crease) -> NDArray[np.int64]:
    """Crease.depth for every pixel, in pixels."""
    y, x = np.indices((64, 64), dtype=np.int64) - MARGIN
    depths: NDArray[np.int64] = line.nx * x + line.ny * y - line.offset * PITCH
    return depths


def with_pieces(background: Picture, state: State) -> Picture:
    picture = background.copy()
    for cell, kind in state:
        stamp(picture, LOOKS[kind].piece, centre(cell), LOOKS[kind].colour)
    return picture


class Artist:
    """Draws one level, keeping the layers that never change."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.depths = {line: pixel_depths(line) for line in sheet.creases}
        table = np.full((64, 64), MAROON, dtype=np.int8)
        table[MARGIN + 1 :, -1] = table[-1, MARGIN + 1 :] = BLACK
        self.back: Picture = np.full((64, 64), CLEAR, dtype=np.int8)
        self.back[PAPER, PAPER] = SKY
        self.front = self.back.copy()
        paper = self.front[PAPER, PAPER]
        paper[:] = WHITE
        paper[::PITCH, :] = paper[:, ::PITCH] = SILVER
        y, x = np.indices((64, 64))
        for line, depths in self.depths.items():
            dashes = (y if line.nx else x) % 4 != 0
            self.front[(depths == 0) & dashes & (self.back != CLEAR)] = SLATE
        for cell, kind in sheet.goal:
            stamp(self.front, RING, centre(cell), LOOKS[kind].colour)
        for cell in sheet.holes:
            stamp(self.front, HOLE, centre(cell), CLEAR)
            stamp(self.back, HOLE, centre(cell), CLEAR)
        self.flat: Picture = np.where(self.front == CLEAR, table, self.front)
        for cell in sheet.holes:
            stamp(self.flat, HOLE_SHADOW, centre(cell), BLACK)
        self.draw_tabs(self.flat, sheet.creases, YELLOW)

    def draw_tabs(self, picture: Picture, lines: Sequence[Crease], colour: int) -> None:
        for line in lines:
            stamp(picture, TAB, tab_centre(line), colour, ORANGE)

    def still(self, state: State) -> Picture:
        return with_pieces(self.flat, state)

    def swing(self, state: State, line: Crease, widths: Sequence[float]) -> Iterator[Picture]:
        """The flap at each width. Pieces show through its back, so that the eye can follow them."""
        depths = self.depths[line]
        flat = self.still(state)
        self.draw_tabs(flat, [line], WHITE)
        base = flat.copy()
        base[PAPER, PAPER][depths[PAPER, PAPER] > 0] = MAROON
        front, back = with_pieces(self.front, state), with_pieces(self.back, state)
        ys, xs = np.nonzero((depths > 0) & (front != CLEAR))
        reach = depths[ys, xs] / (line.nx**2 + line.ny**2)
        for width in widths:
            if width == 1:
                yield self.still(state)
                continue
            picture = base.copy()
            shift = np.rint(reach * (1 - width) * 2) / 2
            # Rounding the two axes opposite ways leaves no gaps in a slanted flap.
            to_x = xs - line.nx * np.floor(shift).astype(int)
            to_y = ys - line.ny * np.ceil(shift).astype(int)
            picture[to_y, to_x] = (front if width > 0 else back)[ys, xs]
            yield picture

    def fold(self, before: State, after: State, line: Crease) -> Iterator[Picture]:
        yield from self.swing(before, line, CLOSING)
        yield from self.swing(after, line, OPENING)

    def spring_back(self, state: State, line: Crease, clashes: list[Cell]) -> Iterator[Picture]:
        for picture in self.swing(state, line, (0.75, 0.5, 0.75, 0.9, 0.75)):
            for cell in clashes:
                if line.depth(cell) < 0:
                    stamp(picture, RING, centre(cell), RED)
            yield picture
        yield self.marked(state, clashes)
        yield self.still(state)

    def marked(self, state: State, cells: Sequence[Cell]) -> Picture:
        picture = self.flat.copy()
        for cell in cells:
            stamp(picture, HOLE, centre(cell), BLACK)
        return with_pieces(picture, state)

    def blink_tabs(self, still: Picture) -> Iterator[Picture]:
        lit = still.copy()
        self.draw_tabs(lit, self.sheet.creases, WHITE)
        yield from (lit, lit, still)

    def win(self, state: State) -> Iterator[Picture]:
        """A wave of gold crosses the paper."""
        still = self.still(state)
        distance = np.indices((64, 64)).sum(axis=0)
        for front in range(32, 129, 16):
            picture = still.copy()
            picture[(self.flat == WHITE) & (still == WHITE) & (distance < front)] = YELLOW
            yield picture

    def loss(self, state: State) -> Iterator[Picture]:
        """What lies on a hole drops out of sight, and the paper goes dull."""
        fallen = self.sheet.fallen(state)
        rest = self.still(state - fallen)
        rest[rest == WHITE] = GREY
        for art in SHRINKING:
            picture = rest.copy()
            for cell, kind in fallen:
                stamp(picture, RING, centre(cell), RED)
                stamp(picture, art, centre(cell), LOOKS[kind].colour)
            yield picture


# The game


class Screen(RenderableUserDisplay):
    def __init__(self) -> None:
        self.picture: Picture = np.zeros((64, 64), dtype=np.int8)

    def render_interface(self, frame: Picture) -> Picture:
        frame[:] = self.picture
        return frame


class Plia(ARCBaseGame):
    def __init__(self) -> None:
        self.screen = Screen()
        super().__init__(
            game_id="plia",
            levels=[Level() for _ in PLANS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[6, 7],
        )

    def on_set_level(self, level: Level) -> None:
        self.sheet = Sheet(PLANS[self.level_index])
        self.artist = Artist(self.sheet)
        self.pieces = self.sheet.start
        self.history: list[tuple[State, Crease]] = []
        self.film: list[Picture] = []
        self.screen.picture = self.artist.still(self.pieces)

    def step(self) -> None:
        """Resolve the action on its first step, then show one frame per step."""
        if not self.film:
            if self.action.id == GameAction.ACTION6:
                self._click(self.action.data.get("x", -1), self.action.data.get("y", -1))
            elif self.action.id == GameAction.ACTION7:
                self._undo()
        if self.film:
            self.screen.picture = self.film.pop(0)
        if self.film:
            return
        if self.sheet.fallen(self.pieces):
            self.lose()
        elif self.pieces == self.sheet.goal:
            self.next_level()
        self.complete_action()

    def _click(self, x: int, y: int) -> None:
        for line in self.sheet.creases:
            tab_x, tab_y = tab_centre(line)
            if abs(x - tab_x) <= 3 and abs(y - tab_y) <= 3:
                self._fold(line)
                return
        # Newcomers try the pieces and the sockets first: show them what can be clicked.
        cell = (x - MARGIN) // PITCH, (y - MARGIN) // PITCH
        if cell in dict(self.pieces | self.sheet.goal):
            self.film += self.artist.blink_tabs(self.screen.picture)

    def _fold(self, line: Crease) -> None:
        before = self.pieces
        if clashes := self.sheet.clashes(before, line):
            self.film += self.artist.spring_back(before, line, clashes)
            return
        after = self.pieces = self.sheet.fold(before, line)
        if after != before:
            self.history.append((before, line))
        self.film += self.artist.fold(before, after, line)
        if self.sheet.fallen(after):
            self.film += self.artist.loss(after)
        elif after == self.sheet.goal:
            self.film += self.artist.win(after)
        elif after > self.sheet.goal:
            # Every socket is full, so show why that is not enough.
            strays = self.artist.marked(after, [cell for cell, _ in after - self.sheet.goal])
            self.film += [strays, strays, strays, self.artist.still(after)]

    def _undo(self) -> None:
        if self.history:
            undone = self.pieces
            self.pieces, line = self.history.pop()
            self.film += self.artist.fold(undone, self.pieces, line)
