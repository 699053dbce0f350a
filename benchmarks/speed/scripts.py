"""Seeded play that can go on for ever: a game's solution up to some level, and then a loop."""

import functools
import itertools
import random
from dataclasses import dataclass

from studyplatform.engine.contract import BOARD_SIZE, CLICK, RESET, Action, State
from studyplatform.engine.environments import build_environment
from studyplatform.engine.folders import parse_solution

_LOOP_LENGTH = 40


@dataclass(frozen=True)
class Script:
    opening: tuple[Action, ...]
    loop: tuple[Action, ...]  # it completes no level, and ends with a RESET

    def action(self, number):
        if number <= len(self.opening):
            return self.opening[number - 1]
        return self.loop[(number - len(self.opening) - 1) % len(self.loop)]

    def first(self, count):
        return [self.action(number) for number in range(1, count + 1)]


@functools.cache
def script_for(version, level=1, seed=0):
    solved = parse_solution(version.solution)[: level - 1] if level > 1 else []
    opening = tuple(itertools.chain(*solved))
    chance, loop = random.Random(seed), []
    game, seen = _after(version, opening)
    while len(loop) < _LOOP_LENGTH - 1 and seen.state == State.NOT_FINISHED:
        choice = chance.choice([each for each in seen.available_actions if each != RESET])
        place = chance.randrange(BOARD_SIZE), chance.randrange(BOARD_SIZE)
        action = Action.click(*place) if choice == CLICK else Action(choice)
        seen = game.step(action)
        if seen.levels_completed < level:
            loop.append(action)
        else:
            game, seen = _after(version, (*opening, *loop))
    return Script(opening, (*loop, Action(RESET)))


def _after(version, actions):
    game = build_environment(version.blueprint, 0)
    seen = game.open()
    for action in actions:
        seen = game.step(action)
    return game, seen
