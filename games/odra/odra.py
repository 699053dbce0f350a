"""Odra: a diving bell whose depth is set by what it carries.

The bell steers left and right (ACTION3, ACTION4) but cannot swim up or down. It floats two rows
deeper for each pearl that it holds, unless something is in the way. Down (ACTION2) takes the pearl
beneath it, and up (ACTION1) lets the last one go. ACTION7 undoes. A level is won when a pearl lies
in every shell, so the cargo is also the only ballast, and the order of deliveries matters.

1. Taking a pearl sinks the bell, and dropping it lifts the bell again.
2. Each pearl brings a deeper one within reach. Roofs hold a light bell down.
3. A pearl can be dropped on a lower ledge and fetched later.
4. Touching an urchin loses the level.
5. Nets stop the bell but let pearls through.
6. Jets push both the bell and pearls sideways.
7. An iron block weighs as much as two pearls, and no shell wants it.
"""

from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

Cell = tuple[int, int]
Pixels = NDArray[np.int8]

# .  water    #  rock      @  bell    o  pearl    I  iron
# u  shell    x  urchin    =  net     <, >  jets
LEVELS = (
    (
        "....@....",
        ".o.....o.",
        "###.#.###",
        "###.#.###",
        "###.#.###",
        "###u#.###",
        "#####.###",
        "#####u###",
        "#########",
    ),
    (
        "....@....",
        ".......o.",
        "......###",
        ".o.......",
        "###......",
        "###..o..u",
        ".....####",
        "u...u####",
        "#########",
    ),
    (
        "..@......",
        "....oo...",
        "....##...",
        ".........",
        "###......",
        "##.......",
        "#........",
        "#...u#.u.",
        "#########",
    ),
    (
        "......@..",
        "o........",
        "o.x......",
        "#....o...",
        ".....#...",
        "u....####",
        "##u.#####",
        "#########",
        "#########",
    ),
    (
        ".......@.",
        "o...o#...",
        "#...##...",
        "..o##....",
        ".=###....",
        "....##...",
        "=#...#...",
        "u#u.###..",
        "#########",
    ),
    (
        ".....@...",
        "..o.....o",
        "###....##",
        "####.....",
        "###......",
        "###u.#o..",
        "#######.#",
        "#####>..u",
        "#########",
    ),
    (
        ".@.......",
        "....oI...",
        "...###...",
        ".........",
        "######...",
        "###......",
        "###.ou.##",
        "###u#####",
        "#########",
    ),
)

DROP, TAKE, LEFT, RIGHT, UNDO = 1, 2, 3, 4, 7
HEADINGS = {DROP: (0, -1), TAKE: (0, 1), LEFT: (-1, 0), RIGHT: (1, 0)}

PEARL, IRON = 1, 2  # a load is known by its weight
CAPACITY = 4
ROWS_PER_WEIGHT = 2
JET_REACH = 3


# Rules


class State(NamedTuple):
    """Everything that an action can change."""

    bell: Cell
    hold: tuple[int, ...]  # in the order taken
    loose: dict[Cell, int]  # never changed in place, so states can share it

    @property
    def depth(self) -> int:
        """The row that the bell floats towards."""
        return ROWS_PER_WEIGHT * sum(self.hold)


def shifted(cell: Cell, dx: int, dy: int) -> Cell:
    return cell[0] + dx, cell[1] + dy


class Board:
    """One level's fixed layout and its rules."""

    def __init__(self, rows: tuple[str, ...]) -> None:
        self.marks = {(x, y): mark for y, row in enumerate(rows) for x, mark in enumerate(row)}
        self.water = self.marks.keys() - self.find("#<>")
        self.shells, self.urchins, self.nets = self.find("u"), self.find("x"), self.find("=")
        self.jets = dict.fromkeys(self.find("<"), -1) | dict.fromkeys(self.find(">"), 1)
        self.flow: dict[Cell, int] = {}
        for jet, heading in self.jets.items():
            for distance in range(1, JET_REACH + 1):
                cell = shifted(jet, heading * distance, 0)
                if cell not in self.water:
                    break
                self.flow[cell] = heading
        (bell,) = self.find("@")
        loose = dict.fromkeys(self.find("o"), PEARL) | dict.fromkeys(self.find("I"), IRON)
        self.start = State(bell, (), loose)

    def find(self, marks: str) -> set[Cell]:
        return {cell for cell, mark in self.marks.items() if mark in marks}

    def fits_bell(self, state: State, cell: Cell) -> bool:
        return cell in self.water and cell not in self.nets and cell not in state.loose

    def fits_load(self, state: State, cell: Cell) -> bool:
        taken = cell == state.bell or cell in state.loose or cell in self.urchins
        return cell in self.water and not taken

    def act(self, state: State, action: int) -> State | None:
        """What an action does before anything floats or falls, or None if it is impossible."""
        bell, hold, loose = state
        target, below = shifted(bell, *HEADINGS[action]), shifted(bell, 0, 1)
        if action == TAKE:
            if below in loose and sum(hold) + loose[below] <= CAPACITY:
                rest = {cell: load for cell, load in loose.items() if cell != below}
                return State(bell, (*hold, loose[below]), rest)
        elif action == DROP:
            if hold and self.fits_load(state, below):
                return State(bell, hold[:-1], loose | {below: hold[-1]})
            if hold and self.fits_bell(state, target):  # aground: the bell climbs onto its load
                return State(target, hold[:-1], loose | {bell: hold[-1]})
        elif self.fits_bell(state, target):
            return State(target, hold, loose)
        return None

    def ways(self, cell: Cell, dy: int) -> tuple[Cell, Cell]:
        """Where a thing would drift, best first: a jet beats both sinking and rising."""
        return shifted(cell, self.flow.get(cell, 0), 0), shifted(cell, 0, dy)

    def drift(self, state: State) -> State:
        """Let everything move by up to one cell."""
        for cell in sorted(state.loose, key=lambda cell: cell[::-1], reverse=True):
            for way in self.ways(cell, 1):
                if self.fits_load(state, way):
                    loose = {way if at == cell else at: load for at, load in state.loose.items()}
                    state = state._replace(loose=loose)
                    break
        row = state.bell[1]
        for way in self.ways(state.bell, (state.depth > row) - (state.depth < row)):
            if way != state.bell and self.fits_bell(state, way):
                return state._replace(bell=way)
        return state

    def play(self, state: State, action: int) -> list[State]:
        """The moments of an action, ending when all is at rest. Empty if it is impossible."""
        moments: list[State] = []
        moment = self.act(state, action)
        while moment is not None and moment not in moments[-1:]:
            moments.append(moment)
            moment = None if self.lost(moment) else self.drift(moment)
        return moments

    def lost(self, state: State) -> bool:
        return state.bell in self.urchins

    def won(self, state: State) -> bool:
        return not self.lost(state) and all(state.loose.get(at) == PEARL for at in self.shells)


# Drawing

WHITE, SLATE, DARK, BLACK = 0, 3, 4, 5
RED, BLUE, SKY, YELLOW, ORANGE, PURPLE = 8, 9, 10, 11, 12, 15
TILE = 7
TOP = 1  # nine rows leave one line of pixels over
MAX_FRAMES = 8


def art(text: str) -> Pixels:
    """Pixels from rows of hexadecimal colours, where a dot is transparent."""
    rows = [[-1 if mark == "." else int(mark, 16) for mark in row] for row in text.split()]
    return np.array(rows, dtype=np.int8)


BELL = art(".ccccc. c55c55c c55c55c ccccccc c55c55c c55c55c .ccccc.")
LOADS = {
    PEARL: art("....... ..000.. .00000. .00000. .00001. ..011.. ......."),
    IRON: art("5555555 5fffff5 5fffff5 5555555 5fffff5 5fffff5 5555555"),
}
SHELL = art("....... ..0.0.. .0...0. 7.....7 70...07 77...77 .77777.")
FULL_SHELL = art("....... ....... ....... b.....b b.....b bb...bb .bbbbb.")
URCHIN = art("5..5..5 .5.5.5. ..888.. 5585855 ..888.. .5.5.5. 5..5..5")
NET = art("5555555 .5.5.5. 5.5.5.5 .5.5.5. 5.5.5.5 .5.5.5. 5555555")
JET = art(".....ee eeeeeee e5e5e55 e5e5e55 e5e5e55 eeeeeee .....ee")
STREAM = art("....... aaa.... ....... ...000. ....... .aaa... .......")
HOLD_SLOTS = ((1, 4), (4, 4), (1, 1), (4, 1))


def corner(cell: Cell) -> Cell:
    return cell[0] * TILE, cell[1] * TILE + TOP


def stamp(frame: Pixels, pixels: Pixels, at: Cell) -> None:
    x, y = at
    if x < 0:  # a bump against the left edge
        x, pixels = 0, pixels[:, -x:]
    area = frame[y : y + pixels.shape[0], x : x + pixels.shape[1]]
    np.copyto(area, pixels, where=pixels >= 0)


def draw_ring(frame: Pixels, cell: Cell, radius: int, colour: int) -> None:
    left, top = corner(cell)
    for spoke in range(12):
        offset = radius * 1j ** (spoke / 3)
        x, y = left + TILE // 2 + round(offset.real), top + TILE // 2 + round(offset.imag)
        if 0 <= x < 64 and 0 <= y < 64:
            frame[y, x] = colour


def draw_bell(hold: tuple[int, ...]) -> Pixels:
    """The bell with one window filled for each unit of weight."""
    pixels = BELL.copy()
    units = [load for load in hold for _ in range(load)]
    for (x, y), load in zip(HOLD_SLOTS, units, strict=False):
        pixels[y : y + 2, x : x + 2] = WHITE if load == PEARL else PURPLE
    return pixels


def draw_sea(board: Board, depth: int) -> Pixels:
    """All that never moves. Dotted lines mark where the bell can float, the brightest for now."""
    frame = np.full((64, 64), BLUE, dtype=np.int8)
    frame[: TOP + 3] = SKY
    frame[TOP + 3, 0::6] = frame[TOP + 3, 1::6] = frame[TOP + 3, 2::6] = SKY
    for row in range(ROWS_PER_WEIGHT, ROWS_PER_WEIGHT * CAPACITY + 1, ROWS_PER_WEIGHT):
        line = frame[TOP + row * TILE + TILE // 2]
        line[3::TILE] = SKY
        if row == depth:
            line[2::TILE] = line[3::TILE] = line[4::TILE] = YELLOW
    for cell in board.find("#<>"):
        x, y = corner(cell)
        rock = frame[y : y + TILE, x : x + TILE + (cell[0] == 8)]
        rock[:] = DARK
        rock[3 + cell[0] % 3, 1 + (cell[0] + 2 * cell[1]) % 5] = SLATE
        if shifted(cell, 0, -1) in board.water:
            rock[0] = SLATE
        if shifted(cell, 0, 1) in board.water:
            rock[-1] = BLACK
    for cell, heading in board.flow.items():
        x, y = corner(cell)
        frame[y : y + TILE, x : x + TILE] = BLUE
        if cell not in board.shells:
            stamp(frame, STREAM[:, ::heading], (x, y))
    for cell, heading in board.jets.items():
        stamp(frame, JET[:, ::heading], corner(cell))
    for cells, pixels in ((board.shells, SHELL), (board.urchins, URCHIN), (board.nets, NET)):
        for cell in cells:
            stamp(frame, pixels, corner(cell))
    return frame


def halfway(a: Cell, b: Cell) -> Cell:
    (ax, ay), (bx, by) = corner(a), corner(b)
    return (ax + bx) // 2, (ay + by) // 2


class Painter:
    """Draws one level's states and the changes between them."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.seas: dict[int, Pixels] = {}

    def scene(self, state: State, loads: list[tuple[Cell, int]], bell: Cell) -> Pixels:
        """A picture with the loads and the bell at the given pixels."""
        if state.depth not in self.seas:
            self.seas[state.depth] = draw_sea(self.board, state.depth)
        frame = self.seas[state.depth].copy()
        for at, load in loads:
            stamp(frame, LOADS[load], at)
        for cell in self.board.shells:
            if (corner(cell), PEARL) in loads:
                stamp(frame, FULL_SHELL, corner(cell))
        stamp(frame, draw_bell(state.hold), bell)
        return frame

    def still(self, state: State, nudge: Cell = (0, 0)) -> Pixels:
        loads = [(corner(cell), load) for cell, load in state.loose.items()]
        return self.scene(state, loads, shifted(corner(state.bell), *nudge))

    def between(self, a: State, b: State) -> Pixels:
        """Halfway through one moment. A load that is taken or dropped moves through the bell."""
        # Loads keep their order in `loose` while they drift, which pairs them up.
        if len(a.loose) == len(b.loose):
            loads = [(halfway(p, q), a.loose[p]) for p, q in zip(a.loose, b.loose, strict=True)]
        else:
            loads = [
                (corner(at) if at in a.loose and at in b.loose else halfway(at, a.bell), load)
                for at, load in (a.loose | b.loose).items()
            ]
        return self.scene(a, loads, halfway(a.bell, b.bell))

    def motion(self, before: State, moments: list[State], limit: int) -> list[Pixels]:
        """Up to `limit` pictures of the moments: a long fall is shown faster."""
        halves = 2 * len(moments)
        count = min(halves, limit)
        states, frames = [before, *moments], []
        for i in range(1, count + 1):
            whole, half = divmod(i * halves // count, 2)
            frames.append(
                self.between(*states[whole : whole + 2]) if half else self.still(states[whole])
            )
        return frames

    def ending(self, state: State) -> list[Pixels]:
        """The bell bursts, or the shells sparkle."""
        frames = [self.still(state) for _ in range(4)]
        for age, frame in enumerate(frames):
            if self.board.lost(state):
                stamp(frame, URCHIN, corner(state.bell))
                frame[frame == ORANGE] = RED
                draw_ring(frame, state.bell, 5 + age, RED)
                draw_ring(frame, state.bell, 6 + 2 * age, BLACK)
            else:
                for shell in self.board.shells:
                    draw_ring(frame, shell, 5 + 2 * age, YELLOW)
                    draw_ring(frame, shell, 6 + 3 * age, WHITE)
        return frames


class Screen(RenderableUserDisplay):
    """Shows whichever picture the game last gave it."""

    picture: Pixels

    def render_interface(self, frame: Pixels) -> Pixels:
        return self.picture.copy()


class Odra(ARCBaseGame):
    """Turns each action into a list of pictures, and shows one of them per step."""

    def __init__(self) -> None:
        self.screen = Screen()
        super().__init__(
            game_id="odra",
            levels=[Level() for _ in LEVELS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[*HEADINGS, UNDO],
        )

    def on_set_level(self, level: Level) -> None:
        self.board = Board(LEVELS[self.level_index])
        self.painter = Painter(self.board)
        self.now = self.board.start
        self.history: list[tuple[State, list[Pixels]]] = []
        self.pending: list[Pixels] = []
        self.screen.picture = self.painter.still(self.now)

    def step(self) -> None:
        if self.action.id == GameAction.RESET:
            self.complete_action()
            return
        if not self.pending:
            self.pending = self.play(self.action.id.value)
        self.screen.picture = self.pending.pop(0)
        if self.pending:
            return
        if self.board.lost(self.now):
            self.lose()
        elif self.board.won(self.now):
            self.next_level()
        self.complete_action()

    def play(self, action: int) -> list[Pixels]:
        """Apply an action and return its animation."""
        before, picture = self.now, self.screen.picture
        if action == UNDO and self.history:
            self.now, rewind = self.history.pop()
            return rewind
        if action not in HEADINGS:
            return [picture]
        moments = self.board.play(before, action)
        if not moments:
            bump = self.painter.still(before, HEADINGS[action])
            return [bump, bump, picture]
        self.now = moments[-1]
        over = self.board.lost(self.now) or self.board.won(self.now)
        ending = self.painter.ending(self.now) if over else []
        frames = self.painter.motion(before, moments, MAX_FRAMES - len(ending))
        if self.now != before:  # a jet can push the bell straight back
            self.history.append((before, [*frames[-2::-2], picture]))
        return frames + ending
