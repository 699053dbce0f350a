"""Many simulated participants, a few at a time."""

import asyncio
from collections.abc import Callable, Mapping

import aiohttp

from studyplatform.bots.client import UnexpectedAnswer
from studyplatform.bots.simulation.answers import Accepted
from studyplatform.bots.simulation.participant import SimulatedParticipant, Visit
from studyplatform.bots.simulation.solver import AnswerKey
from studyplatform.engine.solutions import Solution


class SimulationFailed(Exception):
    pass


async def simulate(
    link: str,
    solutions: Mapping[str, list[Solution]],
    *,
    accepted: Accepted,
    answer_keys: Mapping[str, AnswerKey] | None = None,
    players: range,
    seed: int,
    at_once: int,
    on_visit: Callable[[], object] = lambda: None,
) -> list[Visit]:
    """The seed and a player's number fix who they are. The server still chooses their games."""
    waiting = iter(players)
    visits = []

    async def keep_a_seat_filled() -> None:
        for number in waiting:
            participant = SimulatedParticipant(f"{seed}:{number}", solutions, accepted, answer_keys)
            visits.append(await participant.take_part(link))
            on_visit()

    try:
        async with asyncio.TaskGroup() as seats:
            for _ in range(min(at_once, len(players))):
                seats.create_task(keep_a_seat_filled())
    except* (UnexpectedAnswer, aiohttp.ClientError, OSError) as failures:
        cause = str(failures.exceptions[0]) or "the server stopped answering"
        message = f"The simulation stopped after {len(visits)} participants: {cause}."
        raise SimulationFailed(message) from None
    return visits
