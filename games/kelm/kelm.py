"""Kelm: swing the shadows of a lamp so that a creature of the dark can get home.

The direction keys move a lamp along its rail, and every block casts a shadow away from it. A click
on a stepping stone sends the toad there, if it can go all the way without leaving the dark. A move
that would let light fall on the toad is taken back, so it has to wait where the old shadow and the
new one overlap. A level is complete when every creature sits in the ring of its own colour.

Every move can be reversed, so the game cannot be lost and needs no undo.

Levels:
    1. One block: wait close behind it, swing its shadow over the ring, and go.
    2. Several blocks: change from one shadow to another where they cross.
    3. A moth, which has to stay in the light. A click on a lit stone sends it there.
    4. A loose block: a click on an empty socket moves it there, shadow and all.
    5. Two lamps, one on each axis. It is dark only where neither of them shines.
    6. The moth and the loose block together.
    7. Two lamps, the moth and the loose block.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

Point = tuple[int, int]
Pixels = NDArray[np.int8]
Mask = NDArray[np.bool_]

# "=" rail, "@" lamp, "#" block, "B" loose block, "b" empty socket, "o" stepping stone,
# "t" toad, "T" its home, "m" moth, "M" its home.
LEVELS = (
    """
    .........
    ..====@=.
    .........
    .........
    ....#....
    ....o....
    .........
    ..t...T..
    .........
    """,
    """
    =@=======
    .........
    ......#..
    .........
    .o...o#..
    ..##....T
    ...o.....
    .........
    ...t....o
    """,
    """
    t.....M..
    .........
    o.#......
    .........
    =.o..#.m.
    =..#.....
    =..#..T..
    =o.......
    ====@====
    """,
    """
    ...o....o
    ...bt....
    .........
    .....b...
    .#...o..T
    .#.......
    ......B..
    ..o......
    @========
    """,
    """
    ..=@====.
    .........
    =...##...
    @........
    =....o...
    =...#..o.
    =..T....o
    =.##.....
    .o......t
    """,
    """
    ....===@=
    t#......=
    ........=
    .o..#...=
    ....#o.o=
    ........=
    ..b......
    ....m.B..
    M..T.....
    """,
    """
    m...T....
    ..o.....=
    M.b...B.=
    ..t.....=
    .##o.##.@
    .##.....=
    .........
    .........
    .==@==...
    """,
)

SIZE, TILE = 64, 7
HALF = TILE // 2
TOAD, MOTH = "t", "m"
HEADINGS = {
    GameAction.ACTION1: (0, -1),
    GameAction.ACTION2: (0, 1),
    GameAction.ACTION3: (-1, 0),
    GameAction.ACTION4: (1, 0),
}
# The pixels that a lamp has covered in each frame of a move. The rules look at these same places,
# so only what the player sees can hurt. They are the same both ways, so any move can be reversed.
SWEEP = (2, 5, TILE)


# Rules. Shadows don't follow the grid, so every place is a pixel: the centre of its tile.


class Scene(NamedTuple):
    """Everything that decides where the light falls, apart from the fixed blocks."""

    lamps: tuple[Point, ...]
    loose: Point | None


class State(NamedTuple):
    scene: Scene
    creatures: tuple[Point, ...]


def centre(column: int, row: int) -> Point:
    return column * TILE + HALF, row * TILE + HALF


def shifted(point: Point, heading: Point, distance: int) -> Point:
    return point[0] + heading[0] * distance, point[1] + heading[1] * distance


def shadow(lamp: Point, block: Point) -> Mask:
    """The pixels whose straight line to the lamp touches the block, the block's own included."""
    y, x = np.ogrid[-lamp[1] : SIZE - lamp[1], -lamp[0] : SIZE - lamp[0]]
    bx, by = block[0] - lamp[0], block[1] - lamp[1]
    # A segment misses a square only if one of three axes parts them: its normal, x or y.
    # Whole numbers keep the result the same on every machine.
    touches: Mask = 2 * abs(x * by - y * bx) <= TILE * (abs(x) + abs(y))
    touches &= abs(2 * bx - x) <= TILE + abs(x)
    touches &= abs(2 * by - y) <= TILE + abs(y)
    return touches


class Yard:
    """One level: its fixed parts, and the moves that they allow."""

    def __init__(self, text: str) -> None:
        rows = text.split()
        marks = {centre(x, y): mark for y, row in enumerate(rows) for x, mark in enumerate(row)}

        def find(wanted: str) -> tuple[Point, ...]:
            return tuple(point for mark in wanted for point in marks if marks[point] == mark)

        self.rails = find("=@")
        self.blocks = find("#")
        self.sockets = find("Bb")
        self.stones = find("otTmM")
        self.kinds = "".join(marks[point] for point in find("tm"))
        self.homes = find("TM")
        self.start = State(Scene(find("@"), next(iter(find("B")), None)), find("tm"))
        self._lights: dict[Scene, Pixels] = {}

    def solids(self, scene: Scene) -> tuple[Point, ...]:
        return (*self.blocks, scene.loose) if scene.loose else self.blocks

    def light(self, scene: Scene) -> Pixels:
        """How many lamps shine on each pixel, or -1 inside a block."""
        if scene not in self._lights:
            light = np.zeros((SIZE, SIZE), np.int8)
            for lamp in scene.lamps:
                light += ~np.any([shadow(lamp, block) for block in self.solids(scene)], axis=0)
            for x, y in self.solids(scene):
                light[y - HALF : y + HALF + 1, x - HALF : x + HALF + 1] = -1
            self._lights[scene] = light
        return self._lights[scene]

    def suited(self, scene: Scene, point: Point) -> str:
        """The kind of creature that can sit on a stone."""
        return MOTH if self.light(scene)[point[1], point[0]] else TOAD

    def hurt(self, state: State) -> list[Point]:
        """The creatures that are out of their element."""
        pairs = zip(self.kinds, state.creatures, strict=True)
        return [point for kind, point in pairs if self.suited(state.scene, point) != kind]

    def sweep(self, state: State, heading: Point) -> list[State]:
        """The stages of a lamp move, up to the first that hurts. Empty at the end of the rail."""
        lamps, loose = state.scene
        free = [lamp for lamp in lamps if shifted(lamp, heading, TILE) in self.rails]
        stages = []
        for distance in SWEEP if free else ():
            moved = tuple(shifted(lamp, heading, distance * (lamp in free)) for lamp in lamps)
            stages.append(State(Scene(moved, loose), state.creatures))
            if self.hurt(stages[-1]):
                break
        return stages

    def ground(self, scene: Scene, kind: str) -> Mask:
        """The pixels that a kind of creature may cross."""
        light = self.light(scene)
        return np.equal(light, 0) if kind == TOAD else np.greater(light, 0)

    def route(self, state: State, index: int, goal: Point) -> list[Point]:
        """A creature's shortest way to a free stone within its element. Empty if there is none."""
        if goal in state.creatures or self.suited(state.scene, goal) != self.kinds[index]:
            return []
        start = state.creatures[index]
        unseen = self.ground(state.scene, self.kinds[index]).tolist()
        if all(unseen[y][x] for x, y in line(start, goal)):
            return line(start, goal)
        onward = {goal: goal}
        queue = deque([goal])
        unseen[goal[1]][goal[0]] = False
        while queue and start not in onward:
            x, y = here = queue.popleft()
            for nx, ny in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
                if 0 <= nx < SIZE and 0 <= ny < SIZE and unseen[ny][nx]:
                    unseen[ny][nx] = False
                    onward[nx, ny] = here
                    queue.append((nx, ny))
        route = [start] if start in onward else []
        while route and route[-1] != goal:
            route.append(onward[route[-1]])
        return route

    def solved(self, state: State) -> bool:
        return state.creatures == self.homes


def line(start: Point, end: Point) -> list[Point]:
    dx, dy = end[0] - start[0], end[1] - start[1]
    steps = max(abs(dx), abs(dy), 1)
    return [
        (start[0] + round(dx * step / steps), start[1] + round(dy * step / steps))
        for step in range(steps + 1)
    ]


def with_creature(state: State, index: int, point: Point) -> State:
    return State(state.scene, (*state.creatures[:index], point, *state.creatures[index + 1 :]))


def with_loose(state: State, socket: Point) -> State:
    return State(Scene(state.scene.lamps, socket), state.creatures)


# Drawing

WHITE, SILVER, GREY, SLATE, CHARCOAL, BLACK = range(6)
MAGENTA, PINK, RED, BLUE, SKY, YELLOW, ORANGE, MAROON, GREEN, PURPLE = range(6, 16)

# Each picture is its rows, then the colours of the marks "o", "*" and "+". The rest is clear.
BLOCK = "++++++* +ooooo* +ooooo* +ooooo* +ooooo* +ooooo* *******"
STONE = ".***. *ooo* *ooo* *ooo* .***."
ART: dict[str, tuple[str, tuple[int, ...]]] = {
    "block": (BLOCK, (GREY, SLATE, SILVER)),
    "loose": (BLOCK, (GREEN, SLATE, WHITE)),
    "socket": ("ooooooo o*...*o o.....o o.....o o.....o o*...*o ooooooo", (GREEN, CHARCOAL)),
    "hole": ("ooooooo o*****o o*****o o*****o o*****o o*****o ooooooo", (GREEN, BLACK)),
    "lamp": ("o..o..o .ooooo. .o***o. oo***oo .o***o. .ooooo. o..o..o", (RED, WHITE)),
    "lit stone": (STONE, (WHITE, GREY)),
    "dark stone": (STONE, (SLATE, GREY)),
    TOAD: ("....... .oo.oo. o+*o+*o ooooooo .ooooo. oo...oo .......", (SKY, BLACK, WHITE)),
    MOTH: ("....... oo...oo ooo*ooo .oo*oo. .oo*oo. .o...o. .......", (MAGENTA, BLACK)),
    "home " + TOAD: (".ooooo. ooooooo oo...oo oo...oo oo...oo ooooooo .ooooo.", (BLUE,)),
    "home " + MOTH: ("ooo.ooo ooooooo oo...oo .o...o. oo...oo ooooooo ooo.ooo", (PINK,)),
    "alarm": (
        "..ooooo.. .o.....o. o.......o o.......o o.......o o.......o o.......o .o.....o. ..ooooo..",
        (RED,),
    ),
    "tap": ("..ooo.. .o...o. o.....o o.....o o.....o .o...o. ..ooo..", (SILVER,)),
}


def art(text: str, colours: Sequence[int]) -> Pixels:
    inks = dict(zip("o*+", colours, strict=False))
    return np.array([[inks.get(mark, -1) for mark in row] for row in text.split()], np.int8)


def stamp(frame: Pixels, picture: Pixels, middle: Point) -> None:
    """Draws a square picture around a point, clipped to the frame."""
    x, y = middle[0] - len(picture) // 2, middle[1] - len(picture) // 2
    part = picture[max(0, -y) : SIZE - y, max(0, -x) : SIZE - x]
    area = frame[max(0, y) : y + len(picture), max(0, x) : x + len(picture)]
    np.copyto(area, part, where=part >= 0)


class Painter:
    """Draws one level: its still pictures, and the animations between them."""

    def __init__(self, yard: Yard) -> None:
        self.yard = yard
        self.art = {name: art(*recipe) for name, recipe in ART.items()}
        one_lamp = len(yard.start.scene.lamps) == 1
        self.tones = np.array([BLACK, YELLOW] if one_lamp else [BLACK, ORANGE, YELLOW], np.int8)
        self.fixtures = self._fixtures()
        self._backdrops: dict[Scene, Pixels] = {}

    def _fixtures(self) -> Pixels:
        layer = np.full((SIZE, SIZE), -1, np.int8)
        for x, y in self.yard.rails:
            layer[y - 1 : y + 2, x - 1 : x + 2] = MAROON
            if (x + TILE, y) in self.yard.rails:
                layer[y, x : x + TILE] = MAROON
            if (x, y + TILE) in self.yard.rails:
                layer[y : y + TILE, x] = MAROON
        for block in self.yard.blocks:
            stamp(layer, self.art["block"], block)
        for socket in self.yard.sockets:
            stamp(layer, self.art["socket"], socket)
        for kind, home in zip(self.yard.kinds, self.yard.homes, strict=True):
            stamp(layer, self.art["home " + kind], home)
        return layer

    def backdrop(self, scene: Scene) -> Pixels:
        """All but the lamps and the creatures."""
        if scene not in self._backdrops:
            frame = self.tones[self.yard.light(scene)]
            y, x = np.ogrid[:SIZE, :SIZE]
            for lx, ly in scene.lamps:
                glow = np.hypot(x - lx, y - ly) < np.where((x + y) % 2, 5.5, 9.5)
                frame[glow & (frame != BLACK)] = WHITE
            for stone in self.yard.stones:
                # A stone is wholly lit or wholly dark, so a shadow's edge leaves no doubt.
                lit = self.yard.suited(scene, stone) == MOTH
                stamp(frame, self.art["lit stone" if lit else "dark stone"], stone)
            np.copyto(frame, self.fixtures, where=self.fixtures >= 0)
            if scene.loose:
                stamp(frame, self.art["loose"], scene.loose)
            self._backdrops[scene] = frame
        return self._backdrops[scene].copy()

    def still(self, state: State, nudge: Point = (0, 0)) -> Pixels:
        frame = self.backdrop(state.scene)
        for lamp in state.scene.lamps:
            stamp(frame, self.art["lamp"], shifted(lamp, nudge, 1))
        for kind, point in zip(self.yard.kinds, state.creatures, strict=True):
            stamp(frame, self.art[kind], point)
        return frame

    def marked(self, state: State, name: str, points: Sequence[Point]) -> Pixels:
        frame = self.still(state)
        for point in points:
            stamp(frame, self.art[name], point)
        return frame

    def flinch(self, state: State) -> list[Pixels]:
        """A move has hurt a creature. The picture holds long enough to see why."""
        return [self.marked(state, "alarm", self.yard.hurt(state))] * 3

    def walk(self, state: State, index: int, route: list[Point], frames: int) -> list[Pixels]:
        places = [route[(len(route) - 1) * tick // frames] for tick in range(1, frames + 1)]
        return [self.still(with_creature(state, index, place)) for place in places]

    def balk(self, state: State, index: int, goal: Point) -> list[Pixels]:
        """A creature sets off, meets the edge of its element and turns back."""
        ground = self.yard.ground(state.scene, self.yard.kinds[index])
        route = line(state.creatures[index], goal)
        route = list(takewhile(lambda point: ground[point[1], point[0]], route))
        stopped = self.marked(with_creature(state, index, route[-1]), "alarm", route[-1:])
        return [
            *self.walk(state, index, route, 2),
            stopped,
            stopped,
            *self.walk(state, index, route[::-1], 2),
        ]

    def carry(self, state: State, socket: Point) -> list[Pixels]:
        """The loose block flies to a socket. Its shadow moves only when it lands."""
        route = line(state.scene.loose or socket, socket)
        frames = []
        for tick in (1, 2, 3):
            frame = self.marked(state, "hole", route[:1])
            stamp(frame, self.art["loose"], route[len(route) * tick // 4])
            frames.append(frame)
        return frames

    def cheer(self, state: State) -> Iterator[Pixels]:
        """Rings spread from every home."""
        y, x = np.ogrid[:SIZE, :SIZE]
        for radius in (6, 10, 15, 21, 28, 36):
            frame = self.still(state)
            for kind, (hx, hy) in zip(self.yard.kinds, self.yard.homes, strict=True):
                distance = np.hypot(x - hx, y - hy)
                frame[abs(distance - radius) < 2] = BLUE if kind == TOAD else MAGENTA
                frame[abs(distance - radius) < 0.7] = WHITE
            yield frame


class Screen(RenderableUserDisplay):
    """Shows whichever picture the game last put up."""

    def __init__(self) -> None:
        self.picture: Pixels = np.zeros((SIZE, SIZE), np.int8)

    def render_interface(self, frame: Pixels) -> Pixels:
        frame[:] = self.picture
        return frame


class Kelm(ARCBaseGame):
    def __init__(self) -> None:
        self.screen = Screen()
        self.painters = [Painter(Yard(text)) for text in LEVELS]
        super().__init__(
            game_id="kelm",
            levels=[Level() for _ in LEVELS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[1, 2, 3, 4, 6],
        )

    def on_set_level(self, level: Level) -> None:
        self.painter = self.painters[self.level_index]
        self.yard = self.painter.yard
        self.state = self.yard.start
        self.frames: list[Pixels] = []
        self.screen.picture = self.painter.still(self.state)

    def step(self) -> None:
        # An action is resolved on its first step; later steps only play out its frames.
        if not self.frames:
            self.frames = list(self._act())
        self.screen.picture = self.frames.pop(0)
        if self.frames:
            return
        if self.yard.solved(self.state):
            self.next_level()
        self.complete_action()

    def _act(self) -> Iterator[Pixels]:
        action = self.action
        if action.id in HEADINGS:
            yield from self._move_lamps(HEADINGS[action.id])
        elif action.id == GameAction.ACTION6:
            x, y = (min(max(action.data.get(axis, 0), 0), SIZE - 2) for axis in "xy")
            yield from self._click(centre(x // TILE, y // TILE))
        yield self.painter.still(self.state)
        if self.yard.solved(self.state):
            yield from self.painter.cheer(self.state)

    def _move_lamps(self, heading: Point) -> list[Pixels]:
        stages = self.yard.sweep(self.state, heading)
        if not stages:
            # Someone who only tries the keys has to find out that stones can be clicked.
            hint = self.painter.marked(self.state, "tap", self._free_stones())
            return [self.painter.still(self.state, nudge=heading)] * 2 + [hint] * 3
        between = [self.painter.still(stage) for stage in stages[:-1]]
        if self.yard.hurt(stages[-1]):
            return [*between, *self.painter.flinch(stages[-1]), *reversed(between)]
        self.state = stages[-1]
        return between

    def _click(self, point: Point) -> list[Pixels]:
        state, yard, painter = self.state, self.yard, self.painter
        if point in yard.sockets and point != state.scene.loose:
            moved, flight = with_loose(state, point), painter.carry(state, point)
            if yard.hurt(moved):
                return [*flight, *painter.flinch(moved), flight[1]]
            self.state = moved
            return flight
        if point in yard.stones and point not in state.creatures:
            # With no moth about, the toad tries for a lit stone, which shows why it can't go.
            index = max(yard.kinds.find(yard.suited(state.scene, point)), 0)
            if route := yard.route(state, index, point):
                self.state = with_creature(state, index, point)
                return painter.walk(state, index, route, 5)[:-1]
            return painter.balk(state, index, point)
        return [painter.marked(state, "tap", self._offers(point))] * 2

    def _offers(self, point: Point) -> list[Point]:
        """What to mark after a click that moves nothing: where the thing clicked could go."""
        if point == self.state.scene.loose:
            return [socket for socket in self.yard.sockets if socket != point]
        if point in self.state.creatures:
            index = self.state.creatures.index(point)
            stones = [
                stone for stone in self.yard.stones if self.yard.route(self.state, index, stone)
            ]
            return stones or [point]
        return self._free_stones()

    def _free_stones(self) -> list[Point]:
        return [stone for stone in self.yard.stones if stone not in self.state.creatures]
