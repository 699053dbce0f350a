"""Orvi: sow a few seeds, then let the wind spread them until every bed is in flower.

A click on an empty bed sows a seed of that bed's kind, while the tray has one. A direction key
blows a gust, and every plant on the board puts out a shoot into the next cell. Stones and other
plants stop a shoot, even a plant that sprouts in the same gust. A shoot that would land in the
water or in an empty bed of another kind is a spill: the whole gust is taken back and one of three
lives is lost. Undo takes back a sowing or a gust, but returns no life.

Since all plants grow at once, the puzzle is where and when to sow each one.

Levels:
    1. One walled bed: sow, then blow. Nothing can spill.
    2. Open beds of three sizes: the smaller the bed, the later it is sown.
    3. Stones absorb spare gusts and leave a lee behind them, so the order of gusts matters.
    4. A second kind of plant. Neighbours have to serve as each other's walls.
    5. Violets, which grow against the wind.
    6. Runners, which keep growing until something stops them.
    7. All four kinds together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

Cell = tuple[int, int]
Pixels = NDArray[np.int8]

# Each level is the seeds in its tray and a map: "." water, "#" stone, and beds for "y" yellow and
# "p" pink plants, "v" violets and "r" runners.
LEVELS = (
    (
        "y",
        """
        ........
        ..####..
        .#yyyy#.
        .#yyyy#.
        .#yyyy#.
        ..####..
        ........
        """,
    ),
    (
        "yyy",
        """
        ........
        yyyy..yy
        yyyy..yy
        yyyy..yy
        ........
        ...yy...
        ........
        """,
    ),
    (
        "yyy",
        """
        ........
        yyyy.yy#
        y#...yy#
        yyyy....
        ........
        ...yyy..
        ........
        """,
    ),
    (
        "yyp",
        """
        ........
        ....yyyy
        ....yyyy
        .ppppyyy
        .pppp...
        .yyy....
        .yyy....
        """,
    ),
    (
        "ypv",
        """
        ........
        yyy..vvv
        y#....#v
        yyy..vvv
        ........
        ..ppp...
        ..ppp...
        """,
    ),
    (
        "ypr",
        """
        rrrrrrr#
        rrrrryyy
        rrrrryyy
        rrppp...
        rrppp...
        #.ppp...
        ........
        """,
    ),
    (
        "ypvr",
        """
        ......yy
        .....vyy
        .ppp.vyy
        .ppp.vry
        ..#p.vr.
        ..#prrr.
        ......#.
        """,
    ),
)

VIOLET, RUNNER = "v", "r"
LIVES = 3
WINDS = {
    GameAction.ACTION1: (0, -1),
    GameAction.ACTION2: (0, 1),
    GameAction.ACTION3: (-1, 0),
    GameAction.ACTION4: (1, 0),
}


# Rules


class Garden(NamedTuple):
    """What never changes in a level."""

    beds: dict[Cell, str]
    stones: frozenset[Cell]
    tray: str


class State(NamedTuple):
    plants: frozenset[Cell]
    seeds: str


class Shoot(NamedTuple):
    """The cells that one plant grows into during a gust, nearest first."""

    root: Cell
    heading: Cell
    cells: tuple[Cell, ...]
    spills: bool


def parse(tray: str, text: str) -> Garden:
    marks = {(x, y): mark for y, row in enumerate(text.split()) for x, mark in enumerate(row)}
    beds = {cell: mark for cell, mark in marks.items() if mark.isalpha()}
    return Garden(beds, frozenset(cell for cell, mark in marks.items() if mark == "#"), tray)


def sow(garden: Garden, state: State, cell: Cell) -> State | None:
    """The state after sowing in a cell, or None if nothing can be sown there."""
    kind = garden.beds.get(cell)
    if kind is None or kind not in state.seeds or cell in state.plants:
        return None
    return State(state.plants | {cell}, state.seeds.replace(kind, "", 1))


def heading_of(kind: str, wind: Cell) -> Cell:
    return (-wind[0], -wind[1]) if kind == VIOLET else wind


def blow(garden: Garden, state: State, wind: Cell) -> tuple[State, list[Shoot]]:
    """The state after a gust, unchanged if anything spills, and the shoots that it raises."""
    grown = set(state.plants)
    reaches = []
    for root in sorted(state.plants):
        kind = garden.beds[root]
        dx, dy = heading_of(kind, wind)
        cells: list[Cell] = []
        ahead: Cell | None = (root[0] + dx, root[1] + dy)
        while ahead and garden.beds.get(ahead) == kind and ahead not in state.plants:
            cells.append(ahead)
            ahead = (ahead[0] + dx, ahead[1] + dy) if kind == RUNNER else None
        grown.update(cells)
        reaches.append((root, (dx, dy), cells, ahead))

    # Spills are judged last, so that no kind of plant moves before another.
    shoots = []
    for root, heading, cells, ahead in reaches:
        if ahead and ahead not in grown and ahead not in garden.stones:
            shoots.append(Shoot(root, heading, (*cells, ahead), spills=True))
        elif cells:
            shoots.append(Shoot(root, heading, tuple(cells), spills=False))
    if any(shoot.spills for shoot in shoots):
        return state, shoots
    return State(frozenset(grown), state.seeds), shoots


def in_flower(garden: Garden, state: State) -> bool:
    return len(state.plants) == len(garden.beds)


# Drawing

WHITE, SILVER, GREY, SLATE, CHARCOAL, BLACK = range(6)
MAGENTA, PINK, RED, BLUE, SKY, YELLOW, ORANGE, MAROON, GREEN, PURPLE = range(6, 16)

SIZE, TILE, MARGIN, TRAY_TOP = 64, 7, 4, 57

# Each kind has its own outline as well as its own colours: petal, heart, shape.
FLOWERS = {
    "y": (YELLOW, ORANGE, ".ooo. ooooo oo*oo ooooo .ooo."),
    "p": (PINK, WHITE, "oo.oo ooooo .o*o. ooooo oo.oo"),
    VIOLET: (PURPLE, WHITE, "..o.. .ooo. oo*oo .ooo. ..o.."),
    RUNNER: (WHITE, BLUE, "o.o.o .ooo. oo*oo .ooo. o.o.o"),
}
MARKS = {"y": "ooo o.o ooo", "p": "ooo ooo ooo", VIOLET: ".o. o.o .o.", RUNNER: ".o. ooo .o."}
STONE = ".oooo*. o+++oo* o+oooo* oooooo* oooooo* *oooo** .*****."
WILTED = ".ooooo. oo*o*oo o*****o oo***oo o*****o oo*o*oo .ooooo."
LEAF = "..ooo .oo*o oo*oo o*oo. *oo.."
RIPPLES = [(x + y * 5 % 16, y) for y in range(1, TRAY_TOP - 1, 6) for x in range(-6, SIZE, 16)]


def art(text: str, *colours: int) -> Pixels:
    """A picture whose marks "o", "*" and "+" take the given colours. The rest is clear."""
    inks = dict(zip("o*+", colours, strict=False))
    return np.array([[inks.get(mark, -1) for mark in row] for row in text.split()], np.int8)


def stamp(frame: Pixels, picture: Pixels, x: int, y: int) -> None:
    """Draws a picture with its top left corner at x, y, clipped to the frame."""
    part = picture[max(0, -y) :, max(0, -x) :]
    area = frame[max(0, y) :, max(0, x) :][: part.shape[0], : part.shape[1]]
    part = part[: area.shape[0], : area.shape[1]]
    np.copyto(area, part, where=part >= 0)


def corner(cell: Cell) -> Cell:
    return MARGIN + cell[0] * TILE, MARGIN + cell[1] * TILE


def outline(frame: Pixels, cell: Cell, colour: int, grow: int = 0) -> None:
    x, y = corner(cell)
    ring = np.full((TILE + 2 * grow, TILE + 2 * grow), colour, np.int8)
    ring[1:-1, 1:-1] = -1
    stamp(frame[:TRAY_TOP], ring, x - grow, y - grow)


class Painter:
    """Draws one level: its still pictures, and the animations between them."""

    def __init__(self, garden: Garden) -> None:
        self.garden = garden
        self.flowers = {
            kind: art(shape, petal, heart) for kind, (petal, heart, shape) in FLOWERS.items()
        }
        self.tiles = {kind: np.full((TILE, TILE), GREEN, np.int8) for kind in FLOWERS}
        for kind, tile in self.tiles.items():
            stamp(tile, self.flowers[kind], 1, 1)
        self.leaves = art(LEAF, GREEN, WHITE), art(LEAF, CHARCOAL, CHARCOAL)
        self.wilted = art(WILTED, RED, MAROON)
        self.ground = self._ground()
        # Twice the screen's width, so that a sliding window makes the streaks move.
        y, x = np.ogrid[:SIZE, : 2 * SIZE]
        self.streaks = (y % 7 == 2) & ((x + 3 * y) % 32 < 7)

    def _ground(self) -> Pixels:
        frame = np.full((SIZE, SIZE), BLUE, np.int8)
        for x, y in RIPPLES:
            frame[y, max(0, x) : max(0, x + 2)] = SKY
        for x, y in map(corner, [*self.garden.beds, *self.garden.stones]):
            frame[y - 1 : y + TILE + 1, x - 1 : x + TILE + 1] = SKY
        for cell, kind in self.garden.beds.items():
            x, y = corner(cell)
            frame[y : y + TILE, x : x + TILE] = CHARCOAL if sum(cell) % 2 else BLACK
            stamp(frame, art(MARKS[kind], FLOWERS[kind][0]), x + 2, y + 2)
        for cell in self.garden.stones:
            stamp(frame, art(STONE, GREY, SLATE, SILVER), *corner(cell))
        frame[TRAY_TOP:] = BLACK
        for slot, kind in enumerate(self.garden.tray):
            stamp(frame, art(FLOWERS[kind][2], CHARCOAL, CHARCOAL), *self._slot(slot))
        return frame

    @staticmethod
    def _slot(index: int) -> Cell:
        return MARGIN + 1 + index * TILE, TRAY_TOP + 1

    def still(self, state: State, lives: int) -> Pixels:
        frame = self.ground.copy()
        for cell in state.plants:
            x, y = corner(cell)
            frame[y : y + TILE, x : x + TILE] = self.tiles[self.garden.beds[cell]]
        for kind in set(state.seeds):
            first = self.garden.tray.index(kind)
            for slot in range(first, first + state.seeds.count(kind)):
                stamp(frame, self.flowers[kind], *self._slot(slot))
        for life in range(LIVES):
            stamp(frame, self.leaves[life >= lives], 42 + 6 * life, TRAY_TOP + 1)
        return frame

    def sowing(self, before: State, after: State, cell: Cell, lives: int) -> Iterator[Pixels]:
        """The seed flies from the tray to its bed."""
        kind = self.garden.beds[cell]
        x0, y0 = self._slot(self.garden.tray.index(kind) + after.seeds.count(kind))
        x1, y1 = corner(cell)
        base = self.still(State(before.plants, after.seeds), lives)
        for tick in (1, 2, 3, 4):
            frame = base.copy()
            x, y = x0 + (x1 + 1 - x0) * tick // 4, y0 + (y1 + 1 - y0) * tick // 4
            stamp(frame, self.flowers[kind], x, y)
            yield frame

    def gust(self, base: Pixels, state: State, wind: Cell, shoots: list[Shoot]) -> Iterator[Pixels]:
        """Streaks cross the water while the flowers lean and their shoots slide out."""
        leaning = base.copy()
        for cell in state.plants:
            kind = self.garden.beds[cell]
            (x, y), (dx, dy) = corner(cell), heading_of(kind, wind)
            leaning[y : y + TILE, x : x + TILE] = GREEN
            stamp(leaning, self.flowers[kind], x + 1 + dx, y + 1 + dy)
        water = base == BLUE
        ticks = 4 if any(len(shoot.cells) > 1 for shoot in shoots) else 3
        for tick in range(1, ticks + 1):
            frame = leaning.copy()
            start = SIZE // 2 - sum(wind) * tick * 4
            streaks = self.streaks[:, start : start + SIZE]
            frame[water & (streaks if wind[0] else streaks.T)] = WHITE
            for shoot in shoots:
                (x, y), (dx, dy) = corner(shoot.root), shoot.heading
                tile = self.tiles[self.garden.beds[shoot.root]]
                for reach in range(len(shoot.cells) * TILE * tick // ticks, 0, -TILE):
                    stamp(frame[:TRAY_TOP], tile, x + dx * reach, y + dy * reach)
            yield frame

    def spill(self, base: Pixels, shoots: list[Shoot]) -> Pixels:
        """The shoots that went astray have wilted."""
        frame = base.copy()
        for shoot in shoots:
            if shoot.spills:
                stamp(frame[:TRAY_TOP], self.wilted, *corner(shoot.cells[-1]))
        return frame

    def withering(self, base: Pixels) -> Iterator[Pixels]:
        """The last life is gone, and the water darkens from the top."""
        for depth in (19, 38, TRAY_TOP):
            frame = base.copy()
            top = frame[:depth]
            top[top == GREEN] = SLATE
            top[top == BLUE] = CHARCOAL
            top[top == SKY] = SLATE
            yield frame

    def pulse(self, base: Pixels, cells: list[Cell], colour: int) -> Iterator[Pixels]:
        for grow in (-1, 0):
            frame = base.copy()
            for cell in cells:
                outline(frame, cell, colour, grow)
            yield frame

    def bloom(self, base: Pixels) -> Iterator[Pixels]:
        """A ring of light spreads over the finished garden."""
        y, x = np.ogrid[:SIZE, :SIZE]
        distance = np.hypot(x - 31.5, y - 28)
        for radius in range(6, 42, 6):
            frame = base.copy()
            frame[(distance < radius) & (base == BLUE)] = SKY
            frame[(abs(distance - radius) < 3) & (y < TRAY_TOP)] = WHITE
            yield frame


class Screen(RenderableUserDisplay):
    """Shows whichever picture the game last put up."""

    def __init__(self) -> None:
        self.picture: Pixels = np.zeros((SIZE, SIZE), np.int8)

    def render_interface(self, frame: Pixels) -> Pixels:
        frame[:] = self.picture
        return frame


class Orvi(ARCBaseGame):
    def __init__(self) -> None:
        self.screen = Screen()
        self.painters = [Painter(parse(tray, text)) for tray, text in LEVELS]
        super().__init__(
            game_id="orvi",
            levels=[Level() for _ in LEVELS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[1, 2, 3, 4, 6, 7],
        )

    def on_set_level(self, level: Level) -> None:
        self.painter = self.painters[self.level_index]
        self.garden = self.painter.garden
        self.history = [State(frozenset(), self.garden.tray)]
        self.lives = LIVES
        self.frames: list[Pixels] = []
        self.screen.picture = self._still()

    def step(self) -> None:
        # An action is resolved on its first step; later steps only play out its frames.
        if not self.frames:
            self.frames = list(self._act()) or [self.screen.picture]
        self.screen.picture = self.frames.pop(0)
        if self.frames:
            return
        if not self.lives:
            self.lose()
        elif in_flower(self.garden, self.history[-1]):
            self.next_level()
        self.complete_action()

    def _still(self) -> Pixels:
        return self.painter.still(self.history[-1], self.lives)

    def _act(self) -> Iterator[Pixels]:
        action = self.action
        if action.id in WINDS:
            yield from self._blow(WINDS[action.id])
        elif action.id == GameAction.ACTION6:
            yield from self._click(action.data.get("x", 0), action.data.get("y", 0))
        elif action.id == GameAction.ACTION7 and len(self.history) > 1:
            removed = self.history.pop().plants - self.history[-1].plants
            still = self._still()
            yield from reversed(list(self.painter.pulse(still, list(removed), GREEN)))
            yield still
        if in_flower(self.garden, self.history[-1]):
            yield from self.painter.bloom(self._still())

    def _blow(self, wind: Cell) -> Iterator[Pixels]:
        before = self.history[-1]
        after, shoots = blow(self.garden, before, wind)
        frames = list(self.painter.gust(self.screen.picture, before, wind, shoots))
        yield from frames
        if after != before:
            self.history.append(after)
        elif shoots:
            self.lives -= 1
            wilted = self.painter.spill(self._still(), shoots)
            if not self.lives:
                yield wilted
                yield from self.painter.withering(wilted)
                return
            yield from [self.painter.spill(frames[-1], shoots), wilted, wilted]
        yield self._still()

    def _click(self, x: int, y: int) -> Iterator[Pixels]:
        before, still = self.history[-1], self.screen.picture
        cell = (x - MARGIN) // TILE, (y - MARGIN) // TILE
        if after := sow(self.garden, before, cell):
            self.history.append(after)
            yield from self.painter.sowing(before, after, cell, self.lives)
            still = self._still()
        elif y < TRAY_TOP:
            yield from self.painter.pulse(still, [cell], SILVER)
        elif 0 <= cell[0] < len(self.garden.tray):
            # Players try the tray first: point them at the beds where that seed can go.
            kind = self.garden.tray[cell[0]]
            beds = [bed for bed in self.garden.beds if self.garden.beds[bed] == kind]
            beds = [bed for bed in beds if sow(self.garden, before, bed)]
            yield from self.painter.pulse(still, beds, FLOWERS[kind][0])
        yield still
