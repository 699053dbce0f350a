"""Replays a log through the engine and checks it against what was recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyplatform.engine.contract import Action, Blueprint, GameFault, Outcome
from studyplatform.engine.pool import EnginePool, LiveGame


@dataclass(frozen=True, slots=True)
class Recorded:
    """An action and what the log says came of it."""

    action: Action
    frame_hash: str
    state: str
    levels_completed: int


class Diverged(GameFault):
    def __init__(self, number: int) -> None:
        super().__init__(f"a replay differs from the log at action {number}")
        self.number = number


async def rebuild(
    pool: EnginePool, blueprint: Blueprint, seed: int, log: Sequence[Recorded]
) -> LiveGame:
    """The game as it stood after the last action of `log`, which starts with the opening."""
    game, opening = await pool.open(blueprint, seed)
    try:
        _check(0, opening, log[0])
        await catch_up(game, 0, log[1:])
    except BaseException:
        game.close()
        raise
    return game


async def catch_up(game: LiveGame, number: int, missed: Sequence[Recorded]) -> None:
    """Take the actions that were logged after action `number`, at which `game` stands."""
    entries = enumerate(missed, start=number + 1)
    async for outcome in game.replay([entry.action for entry in missed]):
        number, entry = next(entries)
        _check(number, outcome, entry)


def _check(number: int, outcome: Outcome, entry: Recorded) -> None:
    replayed = (outcome.frame_hash, outcome.state, outcome.levels_completed)
    if replayed != (entry.frame_hash, entry.state, entry.levels_completed):
        raise Diverged(number)
