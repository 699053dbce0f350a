"""What docs/reference/socket-protocol.md promises of one run, on arcengine and no product code."""

import numpy as np
from arcengine import ActionInput, GameAction

RESET = 0


class Model:
    """A move is `(action,)`, or `(6, x, y)` for a click."""

    def __init__(self, source, class_name, cap):
        module = {}
        exec(source, module)
        self._game = module[class_name]()
        self.cap, self.moves = cap, []
        self.paused = self.withdrawn = False
        self.ended = None
        self.answers = [self._step((RESET,))]
        self._game.full_reset = self._game.level_reset  # a study's resets keep the level

    @property
    def n(self):
        return len(self.moves)

    @property
    def state(self):
        return self.answers[-1]["state"]

    @property
    def run_status(self):
        if self.ended:
            return {"ended": self.ended}
        return {"paused": True} if self.paused else {}

    def refusals(self, n, move):
        """Every code whose cause holds: the protocol does not say which comes first."""
        if n <= self.n and self.moves[n - 1] == move:
            return set()
        causes = {
            "out_of_order": n != self.n + 1,
            "unavailable": move[0] not in self.answers[-1]["actions"],
            "paused": self.paused and not self.ended,
            "ended": self.ended,
            "no_consent": self.withdrawn,
        }
        return {code for code, holds in causes.items() if holds}

    def take(self, move):
        self.moves.append(move)
        self.answers.append(self._step(move))
        if self.state == "WIN":
            self.ended = "won"
        elif self.n == self.cap:
            self.ended = "over"

    def withdraw(self):
        self.withdrawn, self.ended = True, self.ended or "over"

    def _step(self, move):
        place = dict(zip("xy", move[1:], strict=False))
        action = ActionInput(id=GameAction.from_id(move[0]), data=place)
        result = self._game.perform_action(action, raw=True)
        state = result.state.name
        allowed = {"NOT_FINISHED": [RESET, *result.available_actions], "GAME_OVER": [RESET]}
        return {
            "state": state,
            "levels_completed": result.levels_completed,
            "actions": allowed.get(state, []),
            "frames": [np.asarray(frame, np.uint8).tobytes() for frame in result.frame],
        }
