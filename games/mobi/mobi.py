"""Mobi: hang every loose piece on a mobile so that all of its rods lie level.

Click a coloured piece to take it, then a free ring to hang it there, or the shelf to put it back.
Grey things stay where they are. A rod tips by the sum of weight times distance from its hub, and
the hub lights up when the rod is level. A level is complete when the shelf is empty and every hub
is lit. Undo lets go of the piece that is held, or else takes back the last move.

1. Equal weights balance at equal distances.
2. A weight counts once per disc, and for more the farther out it hangs.
3. A rod hangs from a rod. It weighs what it carries, and must be level too.
4. Balloons pull up as hard as one disc pulls down.
5. Glass globes ride on the tips, under spikes. Tipping the rod all the way loses, so order matters.
6. Coloured rods can be moved along the top rod, with all that they carry.
7. Everything at once.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay
from numpy.typing import NDArray

BALLOON = -1


class Plan(NamedTuple):
    """A level. Each character of a rod is one notch.

    ^ hub    - bare    o ring    1 2 3 fixed weight    * glass globe
    A B      the first and second lower rod, fixed
    a b      the same, hung on a ring and free to move
    """

    top: str
    lower: tuple[str, ...]
    shelf: tuple[int, ...]


PLANS = (
    Plan(top="-2--^o-o-", lower=(), shelf=(2,)),
    Plan(top="--3-^oo-o", lower=(), shelf=(1, 2)),
    Plan(top="-A--^ooo-", lower=("2^oo",), shelf=(1, 2, 3)),
    Plan(top="o3oo^-oo-", lower=(), shelf=(BALLOON, 1, BALLOON)),
    Plan(top="*o-1^ooo*", lower=(), shelf=(2, 2, 3)),
    Plan(top="-oao^oob-", lower=("2^o", "3^o"), shelf=(2, 3)),
    Plan(top="*ooA^-ob*", lower=("1-^o", "o^1"), shelf=(1, 2, 2, BALLOON)),
)

# Rules

TOP = 0  # the top rod is always piece 0
REACH = 4  # notches on either side of the top rod's hub
FULL_TILT = 4  # the torque that tips the top rod as far as it goes


class Hook(NamedTuple):
    rod: int
    notch: int


class Piece(NamedTuple):
    """A weight, a balloon, or a rod, which itself weighs nothing."""

    loose: bool
    weight: int = 0
    notches: range = range(0)


# Where each piece hangs: None for the top rod, and for whatever is on the shelf.
State = tuple[Hook | None, ...]


class Mobile:
    """The pieces of one level and how they behave. A rod is numbered before what it carries."""

    def __init__(self, plan: Plan) -> None:
        rods = (plan.top, *plan.lower)
        self.rods = range(len(rods))
        self.pieces: list[Piece] = []
        self.rings: list[Hook] = []
        self.globes: list[Hook] = []
        for name, text in zip("-ab", rods, strict=False):
            hub = text.index("^")
            loose = name.isalpha() and name in plan.top
            self.pieces.append(Piece(loose, notches=range(-hub, len(text) - hub)))
        places: list[Hook | None] = [None] * len(rods)
        for rod, text in enumerate(rods):
            for notch, mark in zip(self.pieces[rod].notches, text, strict=True):
                hook = Hook(rod, notch)
                if mark in "oab":
                    self.rings.append(hook)
                if mark in "ABab":
                    places[1 + "ab".index(mark.lower())] = hook
                elif mark == "*":
                    self.globes.append(hook)
                elif mark.isdigit():
                    self.pieces.append(Piece(loose=False, weight=int(mark)))
                    places.append(hook)
        self.stock = range(len(self.pieces), len(self.pieces) + len(plan.shelf))
        self.pieces += [Piece(loose=True, weight=weight) for weight in plan.shelf]
        self.start: State = (*places, *[None] * len(plan.shelf))

    def torques(self, state: State) -> list[int]:
        """Per rod; positive pulls the right side down."""
        loads = [piece.weight for piece in self.pieces]
        torques = [0] * len(self.rods)
        for index in reversed(range(len(state))):
            if hook := state[index]:
                loads[hook.rod] += loads[index]
                torques[hook.rod] += loads[index] * hook.notch
        return torques

    def shelved(self, state: State) -> list[int]:
        return [index for index in self.stock if state[index] is None]

    def is_won(self, state: State) -> bool:
        return not self.shelved(state) and not any(self.torques(state))

    def broken_globe(self, state: State) -> Hook | None:
        torque = self.torques(state)[TOP]
        if abs(torque) < FULL_TILT:
            return None
        return next((globe for globe in self.globes if globe.notch * torque < 0), None)

    def move(self, state: State, piece: int, to: Hook | None) -> State | None:
        """Hang a piece on a ring, or shelve it. None if it can't go there."""
        if to == state[piece] or (to and to in state):
            return None
        after = (*state[:piece], to, *state[piece + 1 :])
        if piece in self.rods and not (to and to.rod == TOP and self._rods_fit(after)):
            return None
        return after

    def _rods_fit(self, state: State) -> bool:
        columns = [
            hook.notch + notch
            for piece, hook in zip(self.pieces, state, strict=True)
            if hook
            for notch in piece.notches
        ]
        return len(set(columns)) == len(columns) and max(map(abs, columns)) <= REACH


# Drawing

Picture = NDArray[np.int8]
Point = tuple[int, int]

WHITE, SILVER, GREY, SLATE, CHARCOAL, BLACK, MAGENTA, PINK = range(8)
RED, BLUE, SKY, YELLOW, ORANGE, MAROON, GREEN, PURPLE = range(8, 16)

CENTRE = 31
PITCH = 7  # pixels from notch to notch
STEM = 19  # pixels from the top rod down to a lower one
SHELF_Y = 52
SLOT = 10  # width of a place on the shelf

RING = (" # ", "# #", " # ")
HUB = (" ### ", "#ooo#", "#ooo#", "#ooo#", " ### ")
BALLOON_ART = (" ### ", "#o###", "#####", "#####", " ### ", "  #  ")
GLOBE = (" ### ", "#oo##", "#o###", "#####", " ### ")
SPIKE = ("# # #", " ### ", "##o##", " ### ", "# # #")
SPARKS = ((-2, 0), (2, 0), (0, -2), (0, 2), (-1, -1), (1, -1), (-1, 1), (1, 1))


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height


def fill(picture: Picture, x: int, y: int, width: int, height: int, colour: int) -> None:
    picture[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = colour


def stamp(picture: Picture, art: Sequence[str], x: int, y: int, ink: int, inner: int = 0) -> None:
    """Draw art with the middle of its first row at (x, y)."""
    for row, line in enumerate(art, y):
        for column, mark in enumerate(line, x - len(line) // 2):
            if mark != " " and 0 <= row < 64 and 0 <= column < 64:
                picture[row, column] = ink if mark == "#" else inner


def between(start: Point, end: Point, part: float) -> Point:
    (x0, y0), (x1, y1) = start, end
    return round(x0 + (x1 - x0) * part), round(y0 + (y1 - y0) * part)


class Pose:
    """Where everything is on the screen, given how far each rod's longer arm has dipped."""

    def __init__(
        self,
        mobile: Mobile,
        state: State,
        dips: Sequence[float] | None = None,
        shift: tuple[int, Point] | None = None,
    ) -> None:
        """Dips default to those at rest. A shift draws one piece away from its place."""
        self.mobile = mobile
        self.state = state
        self.arms = [max(map(abs, mobile.pieces[rod].notches)) for rod in mobile.rods]
        if dips is None:
            limits = [min(arm + 1, FULL_TILT) for arm in self.arms]
            torques = mobile.torques(state)
            dips = [max(-most, min(most, t)) for t, most in zip(torques, limits, strict=True)]
        self.dips = dips
        # The point that each piece hangs from.
        self.anchors: list[Point] = [(CENTRE, 13 if len(mobile.rods) > 1 else 24)]
        for index, hook in enumerate(state[1:], 1):
            if shift and shift[0] == index:
                self.anchors.append(shift[1])
            else:
                self.anchors.append(self.point(hook) if hook else self._slot(index))

    def _slot(self, index: int) -> Point:
        stock = self.mobile.stock
        x = CENTRE + SLOT * (index - stock.start) - SLOT * (len(stock) - 1) // 2
        weight = self.mobile.pieces[index].weight
        return x, 64 if weight == BALLOON else 60 - 3 * weight

    def hub(self, rod: int) -> Point:
        x, y = self.anchors[rod]
        return x, y if rod == TOP else y + STEM

    def point(self, hook: Hook) -> Point:
        rod, notch = hook
        x, y = self.hub(rod)
        return x + notch * PITCH, y + round(self.dips[rod] * notch / self.arms[rod])

    def body(self, index: int) -> Box:
        """The extent of a weight or a balloon."""
        x, y = self.anchors[index]
        weight = self.mobile.pieces[index].weight
        return (
            Box(x - 2, y - 8, 5, 6) if weight == BALLOON else Box(x - 2, y + 3, 5, 3 * weight - 1)
        )

    @cached_property
    def targets(self) -> list[tuple[Box, int | Hook]]:
        return list(self._targets())

    def _targets(self) -> Iterator[tuple[Box, int | Hook]]:
        """What can be clicked, front to back. Targets are larger than what is drawn."""
        for index in range(len(self.mobile.rods), len(self.state)):
            x, y, _, height = self.body(index)
            yield Box(x - 1, y - 2, PITCH, height + 4), index
        for ring in self.mobile.rings:
            x, y = self.point(ring)
            occupant = self.state.index(ring) if ring in self.state else ring
            yield Box(x - 3, y - 2, PITCH, 9), occupant
        for rod in self.mobile.rods[1:]:
            x, y = self.anchors[rod]
            yield Box(x - 3, y, PITCH, STEM + 4), rod
            for notch in self.mobile.pieces[rod].notches:
                x, y = self.point(Hook(rod, notch))
                yield Box(x - 3, y - 2, PITCH, 5), rod


def draw_room(pose: Pose) -> Picture:
    """Everything that never moves."""
    picture = np.full((64, 64), CHARCOAL, dtype=np.int8)
    hub_y = pose.hub(TOP)[1]
    # Stripes one notch wide, so that distances can be counted.
    for notch in range(-REACH, REACH + 1, 2):
        fill(picture, CENTRE + notch * PITCH - 3, 0, PITCH + (notch == REACH), SHELF_Y, BLACK)
    fill(picture, 0, 0, 64, 1, SLATE)
    fill(picture, CENTRE, 0, 1, hub_y, GREY)
    for globe in pose.mobile.globes:
        x = CENTRE + globe.notch * PITCH
        tip = hub_y - FULL_TILT - len(GLOBE)
        fill(picture, x, 0, 1, tip - len(SPIKE) + 1, SLATE)
        stamp(picture, SPIKE, x, tip - len(SPIKE) + 1, RED, MAROON)
    fill(picture, 0, SHELF_Y, 64, 12, MAROON)
    fill(picture, 0, 62, 64, 2, SLATE)
    return picture


def draw_rod(picture: Picture, pose: Pose, rod: int, held: bool) -> None:
    piece = pose.mobile.pieces[rod]
    colour = WHITE if held else PURPLE if piece.loose else GREY
    x, y = pose.hub(rod)
    if rod != TOP:
        fill(picture, x - piece.loose, y - STEM + 1, 1 + 2 * piece.loose, STEM, colour)
    offsets = np.arange(piece.notches[0] * PITCH - 1, piece.notches[-1] * PITCH + 2)
    rows = y + np.rint(offsets * pose.dips[rod] / (pose.arms[rod] * PITCH)).astype(int)
    picture[rows - 1, x + offsets] = picture[rows, x + offsets] = colour
    level = pose.dips[rod] == 0
    stamp(picture, HUB, x, y - 2, WHITE if level else colour, GREEN if level else BLACK)


def draw_load(picture: Picture, pose: Pose, index: int, held: bool) -> None:
    piece = pose.mobile.pieces[index]
    x = pose.anchors[index][0]
    body = pose.body(index)
    if held:
        fill(picture, body.x - 2, body.y - 2, body.width + 4, body.height + 4, WHITE)
        fill(picture, body.x - 1, body.y - 1, body.width + 2, body.height + 2, BLACK)
    if piece.weight == BALLOON:
        fill(picture, x, body.y + body.height, 1, 2, SILVER)
        stamp(picture, BALLOON_ART, x, body.y, PINK, WHITE)
        return
    fill(picture, x, body.y - 2, 1, body.height + 2, SILVER)
    light, dark = (YELLOW, ORANGE) if piece.loose else (SILVER, GREY)
    for y in range(body.y, body.y + body.height, 3):
        fill(picture, body.x, y, body.width, 1, light)
        fill(picture, body.x, y + 1, body.width, 1, dark)


def draw(room: Picture, pose: Pose, held: int | None = None, broken: Hook | None = None) -> Picture:
    mobile, picture = pose.mobile, room.copy()
    for rod in mobile.rods:
        draw_rod(picture, pose, rod, rod == held)
    for ring in mobile.rings:
        if ring not in pose.state:
            x, y = pose.point(ring)
            inviting = held is not None and mobile.move(pose.state, held, ring)
            fill(picture, x, y + 1, 1, 1, SILVER)
            stamp(picture, RING, x, y + 2, WHITE if inviting else BLUE)
    for globe in mobile.globes:
        if globe != broken:
            x, y = pose.point(globe)
            stamp(picture, GLOBE, x, y - len(GLOBE), SKY, WHITE)
    for index in range(len(mobile.rods), len(pose.state)):
        draw_load(picture, pose, index, index == held)
    return picture


def sparkle(picture: Picture, centre: Point, radius: int, colour: int) -> None:
    for dx, dy in SPARKS:
        fill(
            picture,
            centre[0] + dx * radius * 2 // 3,
            centre[1] + dy * radius * 2 // 3,
            2,
            2,
            colour,
        )


def film_move(room: Picture, before: Pose, after: Pose, piece: int) -> Iterator[Picture]:
    """The piece flies to its place, and only then do the rods swing."""
    mobile, state = after.mobile, after.state
    landing = Pose(mobile, state, before.dips).anchors[piece]
    for part in (0.35, 0.7, 1):
        shift = piece, between(before.anchors[piece], landing, part)
        yield draw(room, Pose(mobile, state, before.dips, shift))
    for part in (0.4, 0.75, 1):
        dips = [a + (b - a) * part for a, b in zip(before.dips, after.dips, strict=True)]
        yield draw(room, Pose(mobile, state, dips))


def film_bump(room: Picture, pose: Pose, piece: int, held: int | None) -> Iterator[Picture]:
    x, y = pose.anchors[piece]
    for dx in (-1, 1, 0):
        yield draw(room, Pose(pose.mobile, pose.state, pose.dips, (piece, (x + dx, y))), held)


def film_reminder(room: Picture, pose: Pose) -> Iterator[Picture]:
    """Blink what is still on the shelf."""
    picture = draw(room, pose)
    lit = picture.copy()
    for index in pose.mobile.shelved(pose.state):
        draw_load(lit, pose, index, held=True)
    yield from (lit, picture)


def film_win(room: Picture, pose: Pose) -> Iterator[Picture]:
    for radius in range(3, 9):
        picture = draw(room, pose)
        fill(picture, 0, SHELF_Y, 64, 10, GREEN)
        for rod in pose.mobile.rods:
            sparkle(picture, pose.hub(rod), radius, WHITE if radius % 2 else GREEN)
        yield picture


def film_loss(room: Picture, pose: Pose, globe: Hook) -> Iterator[Picture]:
    x, y = pose.point(globe)
    for radius in range(1, 6):
        picture = draw(room, pose, broken=globe)
        picture[[0, -1], :] = picture[:, [0, -1]] = RED
        sparkle(picture, (x, y - 4), radius, SKY)
        yield picture


# The game


class Screen(RenderableUserDisplay):
    def __init__(self) -> None:
        self.picture: Picture = np.zeros((64, 64), dtype=np.int8)

    def render_interface(self, frame: Picture) -> Picture:
        frame[:] = self.picture
        return frame


class Mobi(ARCBaseGame):
    def __init__(self) -> None:
        self.screen = Screen()
        super().__init__(
            game_id="mobi",
            levels=[Level() for _ in PLANS],
            camera=Camera(interfaces=[self.screen]),
            available_actions=[6, 7],
        )

    def on_set_level(self, level: Level) -> None:
        self.mobile = Mobile(PLANS[self.level_index])
        self.pose = Pose(self.mobile, self.mobile.start)
        self.held: int | None = None
        self.history: list[tuple[Pose, int]] = []
        self.film: list[Picture] = []
        self.room = draw_room(self.pose)
        self.screen.picture = draw(self.room, self.pose)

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
        if self.mobile.broken_globe(self.pose.state):
            self.lose()
        elif self.mobile.is_won(self.pose.state):
            self.next_level()
        self.complete_action()

    def _click(self, x: int, y: int) -> None:
        target = next((thing for box, thing in self.pose.targets if box.holds(x, y)), None)
        if isinstance(target, int):
            if self.mobile.pieces[target].loose:
                self._hold(None if target == self.held else target)
            else:
                self.film += film_bump(self.room, self.pose, target, self.held)
        elif self.held is None:
            if target:
                self.film += film_reminder(self.room, self.pose)
        elif target or y >= SHELF_Y:
            self._move(self.held, target)

    def _hold(self, piece: int | None) -> None:
        """Take a piece, or let go. Either way it gives a little hop."""
        hopper = self.held if piece is None else piece
        self.held = piece
        if hopper is not None:
            x, y = self.pose.anchors[hopper]
            hop = Pose(self.mobile, self.pose.state, self.pose.dips, (hopper, (x, y - 1)))
            self.film += [draw(self.room, hop, piece), draw(self.room, self.pose, piece)]

    def _move(self, piece: int, to: Hook | None) -> None:
        state = self.mobile.move(self.pose.state, piece, to)
        if state is None:
            self.film += film_bump(self.room, self.pose, piece, piece)
            return
        before, self.pose = self.pose, Pose(self.mobile, state)
        self.history.append((before, piece))
        self.held = None
        self.film += film_move(self.room, before, self.pose, piece)
        if globe := self.mobile.broken_globe(state):
            self.film += film_loss(self.room, self.pose, globe)
        elif self.mobile.is_won(state):
            self.film += film_win(self.room, self.pose)
        elif not any(self.mobile.torques(state)):
            self.film += film_reminder(self.room, self.pose)

    def _undo(self) -> None:
        if self.held is not None:
            self._hold(None)
        elif self.history:
            before = self.pose
            self.pose, piece = self.history.pop()
            self.film += film_move(self.room, before, self.pose, piece)
