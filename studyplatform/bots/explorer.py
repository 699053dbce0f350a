"""An agent that searches without understanding: it tries what it has not tried yet.

It has no idea of a goal. A level that it wins quickly can be won by being thorough.
"""

import hashlib
from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from studyplatform.bots.agents import RandomAgent, View
from studyplatform.bots.perception import HIDDEN, CounterFinder, label_objects
from studyplatform.engine.contract import BOARD_SIZE, CLICK, RESET, UNDO, Action
from studyplatform.engine.frames import Frame

# A move is an action as one number: its id, or _CLICKS plus the cell that is clicked.
# Its kind is the same id, or _CLICKS plus the colour and size of the object that is clicked.
_CLICKS = 8
_SIZES = 65  # larger objects are alike, and are clicked all over, since the place may matter
_KINDS = _CLICKS + HIDDEN * _SIZES
_GRID = np.arange(BOARD_SIZE**2).reshape(BOARD_SIZE, BOARD_SIZE)[4::8, 4::8].ravel()

# Moves are tried in tiers, by how often their kind has changed the board.
_TIERS = (0.3, 0.05, 0.0)
_LOST_AFTER = 10  # routes in a row that did not lead where they once did
_WANDER = 50  # random actions, when there is nothing better to do


@dataclass(eq=False, slots=True)
class _Node:
    """A board that has been seen. Moves that changed nothing leave no trace in it."""

    untried: NDArray[np.int16]
    kinds: NDArray[np.int16]
    leads_to: dict[int, "_Node"] = field(default_factory=dict)
    dull_in_tier: int = -1  # so that a search for a route need not weigh its moves again


@dataclass(frozen=True, slots=True)
class _Taken:
    view: View
    node: _Node
    move: int
    kind: int | None  # only when the move is new from this node


class Explorer:
    """Keeps a graph of one level's boards, and from level to level which kinds of move work."""

    def __init__(self, seed: int) -> None:
        self._chance = np.random.default_rng(seed % 2**64)
        self._wanderer = RandomAgent(seed)
        self._counters = CounterFinder()
        self._last: _Taken | None = None
        self._start: _Node | None = None  # where a reset leads
        self._forget_kinds()
        self._forget_boards()

    def choose(self, view: View) -> Action:
        last, self._last = self._last, None
        if last and view.levels_completed != last.view.levels_completed:
            self._forget_boards()
            last = None
        if not view.moves:
            if last:
                self._learn_from_loss(last)
            self._was_reset = True
            return Action(RESET)
        if (
            last
            and last.move != RESET
            and self._counters.watch(last.view.frame, view.frame, last.move)
        ):
            # All that was learnt took the counter for part of the board.
            self._forget_kinds()
            self._forget_boards()
            self._was_reset, last = False, None
        here = self._node_for(view)
        if self._was_reset:
            self._start = here
        if last:
            self._learn(last, here)
        move, kind = self._next_move(here, view)
        self._last, self._was_reset = _Taken(view, here, move, kind), move == RESET
        return _as_action(move)

    def reasoning(self) -> dict[str, object]:
        if self._last is None:
            why = "Only RESET is on offer."
        elif self._last.kind is not None:
            why = "This move has not been tried on this board."
        elif self._last.move == RESET:
            why = "Back to the start, to go another way."
        elif self._expected:
            why = "On a known way to a board with an untried move."
        else:
            why = "Wandering, with nothing better to try."
        return {"why": why, "boards_seen": len(self._nodes)}

    def _forget_boards(self) -> None:
        self._nodes: dict[bytes, _Node] = {}
        self._start = None
        self._was_reset = True
        self._route: deque[tuple[int, _Node | None]] = deque()
        self._expected: _Node | None = None
        self._losses: Counter[tuple[_Node, int]] = Counter()
        self._tier = self._surprises = self._wandering = 0

    def _forget_kinds(self) -> None:
        # One imagined success each, so that a kind never tried ranks with the best.
        self._tries = np.ones(_KINDS)
        self._changes = np.ones(_KINDS)

    def _node_for(self, view: View) -> _Node:
        board = self._counters.hide(view.frame)
        key = hashlib.sha1(board.tobytes() + bytes(view.moves), usedforsecurity=False).digest()
        if key not in self._nodes:
            self._nodes[key] = self._new_node(board, view.moves)
            self._tier = self._wandering = 0
        return self._nodes[key]

    def _new_node(self, board: Frame, offered: list[int]) -> _Node:
        # Where undo leads depends on the way here, and it is never anywhere new.
        moves = kinds = np.array([i for i in offered if i not in (CLICK, UNDO)], dtype=np.intp)
        if CLICK in offered:
            cells, objects = _click_targets(board)
            moves, kinds = np.append(moves, _CLICKS + cells), np.append(kinds, _CLICKS + objects)
        order = self._chance.permutation(len(moves))
        return _Node(moves[order].astype(np.int16), kinds[order].astype(np.int16))

    def _learn(self, last: _Taken, here: _Node) -> None:
        if last.kind is not None:
            self._tries[last.kind] += 1
            self._changes[last.kind] += here is not last.node
            self._surprises = 0
        self._losses.pop((last.node, last.move), None)
        if here is last.node:
            last.node.leads_to.pop(last.move, None)
        elif last.move not in (RESET, UNDO):
            last.node.leads_to[last.move] = here
        if self._expected not in (None, here):  # the game holds something that it does not show
            self._route.clear()
            self._surprises += 1

    def _learn_from_loss(self, last: _Taken) -> None:
        """A step counter may have run out, so a move is blamed only when it loses twice."""
        self._route.clear()
        node = last.node
        self._losses[node, last.move] += 1
        if self._losses[node, last.move] > 1:
            node.leads_to.pop(last.move, None)
        elif last.kind is not None:
            node.untried = np.append(node.untried, np.int16(last.move))
            node.kinds = np.append(node.kinds, np.int16(last.kind))
            node.dull_in_tier = -1

    def _next_move(self, here: _Node, view: View) -> tuple[int, int | None]:
        self._expected = None
        if self._surprises >= _LOST_AFTER:
            self._surprises, self._wandering = 0, _WANDER
        while not (self._route or self._wandering):
            if self._is_promising(here):
                return self._take_untried(here)
            self._route = self._find_route(here)
            if not self._route:
                self._tier = (self._tier + 1) % len(_TIERS)
                self._wandering = 0 if self._tier else _WANDER
        if self._route:
            move, self._expected = self._route.popleft()
            return move, None
        self._wandering -= 1
        return _as_move(self._wanderer.choose(view)) if self._wandering else RESET, None

    def _promise(self, node: _Node) -> NDArray[np.float64]:
        return self._changes[node.kinds] / self._tries[node.kinds]

    def _is_promising(self, node: _Node) -> bool:
        return len(node.kinds) > 0 and bool(self._promise(node).max() >= _TIERS[self._tier])

    def _take_untried(self, node: _Node) -> tuple[int, int]:
        # By lot, or the one kind that always works would be pressed for ever.
        promise = self._promise(node)
        weights = (promise * (promise >= _TIERS[self._tier])).cumsum()
        index = int(weights.searchsorted(self._chance.random() * weights[-1], side="right"))
        move, kind = int(node.untried[index]), int(node.kinds[index])
        rest = np.arange(len(promise)) != index
        node.untried, node.kinds = node.untried[rest], node.kinds[rest]
        return move, kind

    def _find_route(self, here: _Node) -> deque[tuple[int, _Node | None]]:
        """The shortest known way to a board with a promising move, by a reset if need be."""
        came_by: dict[_Node, tuple[_Node, int] | None] = {here: None}
        queue = deque([here])
        while queue:
            node = queue.popleft()
            if node.dull_in_tier < self._tier and self._is_promising(node):
                route: deque[tuple[int, _Node | None]] = deque()
                while step := came_by[node]:
                    route.appendleft((step[1], node))
                    node = step[0]
                return route
            node.dull_in_tier = max(node.dull_in_tier, self._tier)
            exits = node.leads_to
            if node is here and self._start:
                exits = exits | {RESET: self._start}
            for move, target in exits.items():
                if target not in came_by:
                    came_by[target] = (node, move)
                    queue.append(target)
        return deque() if self._start else deque([(RESET, None)])


def _click_targets(board: Frame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A cell in each object, more in the large ones, and the kind of object under each."""
    labels = label_objects(board)
    sizes = np.bincount(labels)
    present = sizes > 0
    middles = np.argsort(labels.astype(np.int16), kind="stable")[
        (sizes.cumsum() - sizes // 2 - 1)[present]
    ]
    cells = np.union1d(middles, _GRID[sizes[labels[_GRID]] >= _SIZES])
    cells = cells[board.ravel()[cells] < HIDDEN]
    colours = board.ravel()[cells].astype(np.intp)
    return cells, colours * _SIZES + np.minimum(sizes[labels[cells]], _SIZES) - 1


def _as_action(move: int) -> Action:
    if move < _CLICKS:
        return Action(move)
    y, x = divmod(move - _CLICKS, BOARD_SIZE)
    return Action.click(x, y)


def _as_move(action: Action) -> int:
    if action.id != CLICK:
        return action.id
    return _CLICKS + int(action.data["y"] * BOARD_SIZE + action.data["x"])
