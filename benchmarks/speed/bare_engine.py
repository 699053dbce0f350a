"""arcengine alone, on every core at once, with the games taking turns as on a saturated server."""

import gc
import itertools
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from arcengine import ActionInput, GameAction

from studyplatform.engine.arc_game import build_game

_turns = None  # in each process of the pool


@contextmanager
def bare_engine(blueprint, scripts):
    """Yields a function that plays for some seconds, and returns CPU seconds and actions."""
    cores = os.cpu_count()
    with ProcessPoolExecutor(
        cores,
        multiprocessing.get_context("spawn"),
        _set_up,
        (blueprint, scripts[: len(scripts) // cores]),
    ) as pool:

        def play(seconds):
            return tuple(map(sum, zip(*pool.map(_play, [seconds] * cores), strict=True)))

        play(2)
        yield play


def _set_up(blueprint, scripts):
    global _turns
    gc.freeze()  # as an engine worker does
    games = [build_game(blueprint, 0) for _ in scripts]
    for game in games:
        game.perform_action(ActionInput(id=GameAction.RESET), raw=True)
    _turns = (
        (game, script.action(number))
        for number in itertools.count(1)
        for game, script in zip(games, scripts, strict=True)
    )


def _play(seconds):
    stop_at, spent, count = time.monotonic() + seconds, 0, 0
    while time.monotonic() < stop_at:
        game, action = next(_turns)
        given = ActionInput(id=GameAction.from_id(action.id), data=dict(action.data))
        began = time.process_time()
        game.perform_action(given, raw=True)
        spent, count = spent + time.process_time() - began, count + 1
    return spent, count
