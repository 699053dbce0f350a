"""Engine workers load this, so it imports no Django."""

import numpy as np

from studyplatform.engine.contract import Observation, State

TURN = 20  # clear of the other kinds' action ids


class Dial:
    def __init__(self, blueprint, seed):
        self._mark, self._at = int(blueprint.source), 0

    def open(self):
        return self._observe()

    def step(self, action):
        self._at = (self._at + action.data["by"]) % 10 if action.id == TURN else 0
        return self._observe()

    def _observe(self):
        is_won = self._at == self._mark
        return Observation(
            frames=[np.full((1, 1), self._at, np.uint8)],
            state=State.WIN if is_won else State.NOT_FINISHED,
            levels_completed=int(is_won),
            level_count=1,
            available_actions=(TURN,),
        )
