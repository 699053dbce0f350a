"""The kinds of environment, by the name that a blueprint carries."""

import traceback
from collections.abc import Callable

from studyplatform.engine.arc_game import ArcGame, source_name
from studyplatform.engine.contract import Blueprint, Environment, GameFault
from studyplatform.engine.tasks import task
from studyplatform.engine.tasks.environment import TaskEnvironment

KINDS: dict[str, Callable[[Blueprint, int], Environment]] = {
    "game": ArcGame,
    task.KIND: TaskEnvironment,
}


def build_environment(blueprint: Blueprint, seed: int) -> Environment:
    """Run the blueprint's code in this process. Servers use an `EnginePool` instead."""
    return KINDS[blueprint.kind](blueprint, seed)


def describe_error(error: BaseException, blueprint: Blueprint) -> str:
    """One line for the game's author: what was raised, and where in their file."""
    if isinstance(error, GameFault):
        return str(error)
    name = source_name(blueprint)
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == name]
    place = f" ({name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {str(error)[:300]}{place}"
