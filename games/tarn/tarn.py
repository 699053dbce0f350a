"""Tarn: sweep beads off the water with a taut cord.

The walker (ACTION1-4, undo with ACTION7) is tied to a spool. It keeps to the walkways, but its cord
stretches straight over everything except posts, round which it bends. The cord gathers each bead
that it touches. Once all are gathered the exit opens. The line along the bottom is the spare cord.

1. The cord gathers beads and bends round a post.
2. Thorns cut the cord, which loses the level. A post can hold the cord clear of them.
3. A coloured post dyes the cord from there on. A bead sticks only to cord of its own colour.
4. A gate stands open only while the cord presses on the green post.
5. Stepping on another spool ties the cord there and lets go of the old one.
6. Two dyes: the later post on the cord wins.
7. Dye, gate, spool and thorns together.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

Point = complex  # x + yj, in pixels from the top left
Pixels = NDArray[np.int8]


class Plan(NamedTuple):
    """A level: the cord's length in tiles, and a map."""

    cord: int
    rows: tuple[str, ...]


# .  water    #  walkway    @  start    E  exit    =  gate    A  first spool    S  spare spool
# O  post     Y, P  yellow and pink posts          G  the gate's post
# o  bead     y, p  yellow and pink beads          x  thorn
LEVELS = (
    Plan(
        cord=14,
        rows=(
            ".........",
            "..#####..",
            "..#...##.",
            ".##.o..#.",
            ".#...O.E.",
            ".#o...o#.",
            ".@.....#.",
            ".........",
            "....A....",
        ),
    ),
    Plan(
        cord=16,
        rows=(
            ".........",
            ".#######.",
            ".#..#..#.",
            ".#.o#o.#.",
            ".###E###.",
            ".#....O#.",
            ".#o.x..#.",
            ".###@###.",
            "....A....",
        ),
    ),
    Plan(
        cord=18,
        rows=(
            "..####E..",
            "..#...#..",
            "..#...#..",
            "..#.y.###",
            "A.@...#.#",
            "..#o..#y#",
            "..#..Y###",
            "..#o..#..",
            "..#####..",
        ),
    ),
    Plan(
        cord=17,
        rows=(
            "..#####..",
            "..#.o.#..",
            "..E...#..",
            "......=..",
            "#########",
            "#.G.#...#",
            "#...#o.o#",
            "####@####",
            "....A....",
        ),
    ),
    Plan(
        cord=15,
        rows=(
            "A@######.",
            ".#...#.#.",
            ".#x.oS.#.",
            ".#####.#.",
            ".#o..###.",
            ".#...xO#.",
            ".#...o.#.",
            ".#E#####.",
            ".........",
        ),
    ),
    Plan(
        cord=18,
        rows=(
            "#########",
            "#p..E.yY#",
            "#..p#...#",
            "#P..#..o#",
            "####@####",
            "..#...#..",
            "..#.A.#..",
            "..#...#..",
            "..#####..",
        ),
    ),
    Plan(
        cord=13,
        rows=(
            "#########",
            "#y..#...#",
            "#y.Y#o..E",
            "....=....",
            "#########",
            "#...#..G#",
            "#...#.x.#",
            "####@##S#",
            "....A....",
        ),
    ),
)

MOVES = {1: -1j, 2: 1j, 3: -1 + 0j, 4: 1 + 0j}
UNDO = 7

WHITE, PALE, GREY, SLATE, DARK, BLACK = range(6)
PINK, RED, BLUE, YELLOW, ORANGE, GREEN = 7, 8, 9, 11, 12, 14
DYES = {"Y": YELLOW, "P": PINK}
BEAD_COLOURS = {"o": WHITE, "y": YELLOW, "p": PINK}

TILE = 7
STRIDE = (2, 5, 7)  # where a step is sampled: closely enough that the cord skips over nothing
POST_RADIUS = 2
TOUCH = 3.0  # how near the cord must come to the middle of a bead or thorn


# Rules


class Hook(NamedTuple):
    """A place where the cord is held."""

    at: Point
    turn: int  # 1 if the cord bends clockwise here, -1 if anticlockwise, 0 at the spool


class Strand(NamedTuple):
    """A straight piece of cord."""

    start: Point
    end: Point
    colour: int

    def touches(self, point: Point) -> bool:
        span, offset = self.end - self.start, point - self.start
        along = min(max((offset / span).real, 0), 1) if span else 0
        return abs(offset - along * span) <= TOUCH


class State(NamedTuple):
    """Everything that an action can change."""

    walker: Point
    hooks: tuple[Hook, ...]
    beads: frozenset[Point]
    cut_at: Point | None = None

    def length(self) -> float:
        points = [hook.at for hook in self.hooks] + [self.walker]
        return sum(abs(b - a) for a, b in pairwise(points))


def cross(a: Point, b: Point) -> float:
    return a.real * b.imag - a.imag * b.real


def crossing(pivot: Point, ray: Point, start: Point, step: Point) -> tuple[float, float]:
    """When a walker meets a ray from the pivot, in steps, and how far out, in ray lengths."""
    speed = cross(ray, step)
    if not speed:
        return -1, -1
    time = cross(start - pivot, ray) / speed
    return time, cross(start - pivot, step) / speed


def swing(
    hooks: tuple[Hook, ...], start: Point, end: Point, posts: list[Point]
) -> tuple[Hook, ...]:
    """The hooks after the cord's free end has moved in a straight line.

    The cord catches a post as soon as it meets it, and lets go only once it has swung past
    straight. So a cord that lies exactly over a post still knows which side it is on. Whole turns
    round one post are not counted, since the picture could not show them.
    """
    step, now = end - start, 0.0
    while True:
        pivot = hooks[-1]
        sweep = cross(start - pivot.at, step)
        turn = (sweep > 0) - (sweep < 0)
        catches = []
        for post in posts:
            time, reach = crossing(pivot.at, post - pivot.at, start, step)
            if now < time <= 1 and reach > 1:
                catches.append((time, post))
        first = min((time for time, _ in catches), default=1.0)

        if turn and turn == -pivot.turn:
            time, reach = crossing(pivot.at, pivot.at - hooks[-2].at, start, step)
            if now <= time < first and reach > 0:
                hooks, now = hooks[:-1], time
                continue
        if not catches:
            return hooks
        caught = [post for time, post in catches if time == first]
        caught.sort(key=lambda post: abs(post - pivot.at))
        hooks, now = hooks + tuple(Hook(post, turn) for post in caught), first


class Board:
    """One level's fixed layout and its rules."""

    def __init__(self, plan: Plan) -> None:
        self.marks = {
            complex(x * TILE + TILE // 2, y * TILE + TILE // 2): mark
            for y, row in enumerate(plan.rows)
            for x, mark in enumerate(row)
        }
        self.cord = plan.cord * TILE
        self.walkway = set(self.find("#@E=S"))
        self.posts = self.find("OYPG")
        self.thorns = self.find("x")
        self.beads = {at: BEAD_COLOURS[self.marks[at]] for at in self.find("oyp")}
        (self.exit,) = self.find("E")
        (walker,) = self.find("@")
        (spool,) = self.find("A")
        self.start = State(walker, (Hook(spool, 0),), frozenset(self.beads))

    def find(self, marks: str) -> list[Point]:
        return [at for at, mark in self.marks.items() if mark in marks]

    def strands(self, state: State) -> list[Strand]:
        """The cord from spool to walker, as it lies against the rims of its posts."""
        strands, colour = [], WHITE
        for a, b in pairwise((*state.hooks, Hook(state.walker, 0))):
            colour = DYES.get(self.marks[a.at], colour)
            span = b.at - a.at
            rim = -1j * POST_RADIUS * span / abs(span) if span else 0
            strands.append(Strand(a.at + a.turn * rim, b.at + b.turn * rim, colour))
        return strands

    def gates_open(self, state: State) -> bool:
        return any(self.marks[hook.at] == "G" for hook in state.hooks)

    def can_enter(self, state: State, target: Point) -> bool:
        return target in self.walkway and (self.marks[target] != "=" or self.gates_open(state))

    def walk(self, state: State, heading: Point) -> list[State]:
        """The moments of one step, ending on its result. Empty if the step is impossible."""
        origin = state.walker
        if not self.can_enter(state, origin + heading * TILE):
            return []
        moments = []
        for distance in STRIDE:
            state = self.drag(state, origin + heading * distance)
            moments.append(state)
            if state.cut_at is not None:
                return moments
        if state.length() > self.cord:
            return []
        if self.marks[state.walker] == "S":
            moments.append(state._replace(hooks=(Hook(state.walker, 0),)))
        return moments

    def drag(self, state: State, walker: Point) -> State:
        """Move the cord's free end a little, and settle what the cord then touches."""
        hooks = swing(state.hooks, state.walker, walker, self.posts)
        beads, cut_at = state.beads, None
        first_moved = min(len(hooks), len(state.hooks)) - 1
        for strand in self.strands(State(walker, hooks, beads))[first_moved:]:
            beads -= {at for at in beads if self.beads[at] == strand.colour and strand.touches(at)}
            cut_at = next(filter(strand.touches, self.thorns), cut_at)
        return State(walker, hooks, beads, cut_at)

    def won(self, state: State) -> bool:
        return state.walker == self.exit and not state.beads and state.cut_at is None


# Drawing


def art(text: str, ink: int = 0) -> Pixels:
    """Pixels from rows of hexadecimal colours, where a dot is transparent and * is `ink`."""
    rows = text.replace("*", f"{ink:x}").split()
    return np.array([[-1 if c == "." else int(c, 16) for c in row] for row in rows], dtype=np.int8)


WALKER = art(".aaa. aaaaa a5a5a aaaaa .aaa.")
SPOOL = art("..ccc.. .ccccc. ccdddcc ccd0dcc ccdddcc .ccccc. ..ccc..")
THORN = art("8.8.8 .8d8. 8ddd8 .8d8. 8.8.8")
GATE_SHUT = art("eeeeeee e5e5e5e e5e5e5e eeeeeee e5e5e5e e5e5e5e eeeeeee")
GATE_OPEN = art("ee...ee e.....e ....... ....... ....... e.....e ee...ee")
EXIT_SHUT = art("9999999 9555559 9555559 9555559 9555559 9555559 9999999")
EXIT_OPEN = art("0000000 0999990 0999990 0990990 0999990 0999990 0000000")
BEAD = {colour: art("..*.. .***. ***** .***. ..*..", colour) for colour in BEAD_COLOURS.values()}
POST = {
    mark: art("***** *444* *4*4* *444* *****", colour)
    for mark, colour in {"O": PALE, "G": GREEN, **DYES}.items()
}
EXIT_SLOTS = (-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j)


def stamp(frame: Pixels, pixels: Pixels, at: Point) -> None:
    """Draw a sprite centred on a point."""
    height, width = pixels.shape
    x, y = round(at.real) - width // 2, round(at.imag) - height // 2
    np.copyto(frame[y : y + height, x : x + width], pixels, where=pixels >= 0)


def plot(frame: Pixels, at: Point, colour: int) -> None:
    x, y = round(at.real), round(at.imag)
    if 0 <= x < 64 and 0 <= y < 64:
        frame[y, x] = colour


def draw_line(frame: Pixels, start: Point, end: Point, colour: int) -> None:
    x, y = round(start.real), round(start.imag)
    dx, dy = round(end.real) - x, round(end.imag) - y
    count = max(abs(dx), abs(dy), 1)
    pixels = frame.data  # several times faster than numpy for single pixels
    for i in range(count + 1):
        pixels[y + (2 * i * dy + count) // (2 * count), x + (2 * i * dx + count) // (2 * count)] = (
            colour
        )


def draw_burst(frame: Pixels, at: Point, radius: int, colour: int) -> None:
    for spoke in range(16):
        plot(frame, at + radius * 1j ** (spoke / 4), colour)


def draw_ground(board: Board) -> Pixels:
    frame = np.full((64, 64), BLACK, dtype=np.int8)
    frame[2:62:14, 4:62:14] = frame[2:62:14, 5:62:14] = DARK  # ripples
    frame[9:62:14, 11:62:14] = frame[9:62:14, 12:62:14] = DARK
    for at in board.walkway:
        x, y = int(at.real) - TILE // 2, int(at.imag) - TILE // 2
        frame[y : y + TILE, x : x + TILE] = SLATE
        frame[y + TILE - 1, x : x + TILE] = frame[y : y + TILE, x + TILE - 1] = DARK
    for at in board.find("AS"):
        stamp(frame, SPOOL, at)
    for at in board.thorns:
        stamp(frame, THORN, at)
    for at in board.posts:
        stamp(frame, POST[board.marks[at]], at)
    return frame


class Painter:
    """Draws one level's states and the changes between them."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.ground = draw_ground(board)
        self.gates = board.find("=")

    def scenery(self, state: State) -> Pixels:
        """Everything but the walker and its cord."""
        board, frame = self.board, self.ground.copy()
        for at in self.gates:
            stamp(frame, GATE_OPEN if board.gates_open(state) else GATE_SHUT, at)
        stamp(frame, EXIT_SHUT if state.beads else EXIT_OPEN, board.exit)
        for slot, (at, colour) in zip(EXIT_SLOTS, board.beads.items(), strict=False):
            if at in state.beads:
                stamp(frame, BEAD[colour], at)
                plot(frame, board.exit + slot, colour)
        return frame

    def still(self, state: State, nudge: Point = 0, tint: int | None = None) -> Pixels:
        """A state, with the walker `nudge` off its place and the cord in `tint` if given."""
        frame, strands = self.scenery(state), self.board.strands(state)
        for start, end, colour in strands:
            draw_line(frame, start, end, tint or colour)
        for hook, (before, after) in zip(state.hooks[1:], pairwise(strands), strict=True):
            rim, goal = before.end - hook.at, after.start - hook.at
            while abs(rim - goal) > 1:
                rim *= 1j ** (hook.turn / 4)
                plot(frame, hook.at + rim, tint or after.colour)
        stamp(frame, WALKER, state.walker + nudge)
        spare = max(0, round(64 * (1 - state.length() / self.board.cord)))
        frame[63, :spare] = ORANGE
        return frame

    def bump(self, state: State, heading: Point) -> list[Pixels]:
        """A step that the water, a gate or the end of the cord prevents."""
        taut = self.board.can_enter(state, state.walker + heading * TILE)
        strained = self.still(state, heading, ORANGE if taut else None)
        return [strained] * (3 if taut else 2)

    def stride(self, before: State, moments: list[State]) -> Iterator[Pixels]:
        """A step and what follows from it."""
        board, after = self.board, moments[-1]
        for moment in moments[: len(STRIDE)]:  # beads stay in place until they fly to the exit
            yield self.still(moment._replace(beads=before.beads))
        if after.cut_at is not None:
            for radius in (3, 5, 7, 9):
                frame = self.still(after, tint=RED if radius % 4 == 3 else SLATE)
                draw_burst(frame, after.cut_at, radius, RED)
                yield frame
            frame = self.still(after, tint=RED)
            draw_burst(frame, after.cut_at, 5, RED)
            yield frame
        elif board.won(after):
            for radius in (5, 8, 11, 15):
                frame = self.still(after)
                draw_burst(frame, board.exit, radius, WHITE)
                draw_burst(frame, board.exit, radius - 2, BLUE)
                yield frame
        else:
            if len(moments) > len(STRIDE):  # the old cord fades as the new spool takes over
                yield from (self.still(moments[-2], tint=tint) for tint in (GREY, DARK))
            elif gathered := before.beads - after.beads:
                for share in (0.2, 0.45, 0.7, 0.9):
                    frame = self.still(after)
                    for at, colour in board.beads.items():
                        if at in gathered:
                            stamp(frame, BEAD[colour], at + share * (board.exit - at))
                    yield frame
            else:
                return
            yield self.still(after)


class Screen(RenderableUserDisplay):
    """Shows whichever picture the game last gave it."""

    picture: Pixels

    def render_interface(self, frame: Pixels) -> Pixels:
        return self.picture.copy()


class Tarn(ARCBaseGame):
    """Turns each action into a list of pictures, and shows one of them per step."""

    def __init__(self) -> None:
        self.screen = Screen()
        super().__init__(
            game_id="tarn",
            levels=[Level() for _ in LEVELS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[*MOVES, UNDO],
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
        if self.now.cut_at is not None:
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
        if action not in MOVES:
            return [picture]
        moments = self.board.walk(before, MOVES[action])
        if not moments:
            return [*self.painter.bump(before, MOVES[action]), picture]
        self.now = moments[-1]
        frames = list(self.painter.stride(before, moments))
        self.history.append((before, [frames[1], frames[0], picture]))
        return frames
