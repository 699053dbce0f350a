"""One simulated participant's way through the real pages and sockets."""

import asyncio
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import aiohttp

from studyplatform.bots.client import GameLink, UnexpectedAnswer, Visitor
from studyplatform.bots.page import Control, Form
from studyplatform.bots.simulation.player import NoisyPlayer, PlayerEnding, Traits
from studyplatform.bots.simulation.solver import AnswerKey, attempt
from studyplatform.engine.contract import CLICK, Action, Rules, TaskAction
from studyplatform.engine.folders import Solution
from studyplatform.engine.frames import hash_frame

type Accepted = Mapping[str, Sequence[str]]  # by field: the values that pass its check

WORKING_DEVICE = {"browser": "true", "connection": "true", "keyboard": "true", "width": "4000"}
_SKIPS_OPTIONAL = 0.3
_SPAN_OF_NUMBERS = 100  # where a question leaves an end open


def fill_in(form: Form, accepted: Accepted, chance: random.Random) -> dict[str, str]:
    return {
        name: chance.choice(accepted[name]) if name in accepted else _make_up(control, chance)
        for name, control in form.controls.items()
    }


def _make_up(control: Control, chance: random.Random) -> str:
    if not control.required and chance.random() < _SKIPS_OPTIONAL:
        return ""
    if control.kind == "radio":
        return chance.choice(control.options)
    if control.kind == "number":
        low, high = control.minimum, control.maximum
        if low is None:
            low = 0 if high is None else high - _SPAN_OF_NUMBERS
        return str(chance.randint(low, low + _SPAN_OF_NUMBERS if high is None else high))
    return "A simulated answer."


_SAYS_PLAYED_BEFORE = 0.02
_ALLOWS_RELEASE = 0.8
_TASK_PACE = 8  # one simulated edit does the work of several
_RULE = {"text": "A simulated rule."}
_MAX_PAGES = 5000  # a protocol has at most 1,000 games, of three pages each


@dataclass(frozen=True)
class Visit:
    exit: PlayerEnding
    actions: int  # acknowledged by the server
    reconnects: int


class SimulatedParticipant:
    """The seed fixes who they are. The server still chooses their games."""

    def __init__(
        self,
        seed: str,
        solutions: Mapping[str, list[Solution]],
        accepted: Accepted,
        answer_keys: Mapping[str, AnswerKey],
    ) -> None:
        self._seed = seed
        self._solutions = solutions
        self._answer_keys = answer_keys
        self._accepted = accepted
        self._chance = random.Random(seed)
        self._traits = Traits.draw(self._chance)
        self._actions = self._reconnects = 0
        self._quits_after = (
            None if self._traits.exit == PlayerEnding.COMPLETES else self._chance.randint(1, 150)
        )

    async def take_part(self, link: str) -> Visit:
        async with Visitor(link) as visitor:
            exit_taken = await self._go_through(visitor)
        return Visit(exit_taken, self._actions, self._reconnects)

    @property
    def _has_had_enough(self) -> bool:
        return self._quits_after is not None and self._actions >= self._quits_after

    async def _go_through(self, visitor: Visitor) -> PlayerEnding:
        for _ in range(_MAX_PAGES):
            match visitor.page.step:
                case "consent" | "amendment":
                    await visitor.submit(choice="agree")
                case "device":
                    await visitor.submit(**WORKING_DEVICE)
                case "play" if self._has_had_enough and self._traits.exit == PlayerEnding.VANISHES:
                    return PlayerEnding.VANISHES
                case "play" if self._has_had_enough:
                    await visitor.follow("../leave/")
                case "play":
                    await self._play(visitor)
                case "question":
                    had_played = self._chance.random() < _SAYS_PLAYED_BEFORE
                    played_before = {"played_before": "yes" if had_played else "no"}
                    await visitor.submit(**self._answers(visitor) | played_before)
                case "debrief":
                    allows = self._chance.random() < _ALLOWS_RELEASE
                    await visitor.submit(release="yes" if allows else "no")
                    return PlayerEnding.COMPLETES
                case "finished":
                    return PlayerEnding.LEAVES
                case _:
                    await visitor.submit(**self._answers(visitor))
        raise UnexpectedAnswer(f"the {visitor.page.step} page keeps coming back")

    def _answers(self, visitor: Visitor) -> dict[str, str]:
        forms = visitor.page.forms
        return fill_in(forms[0], self._accepted, self._chance) if forms else {}

    async def _play(self, visitor: Visitor) -> None:
        traits, chance = self._traits, self._chance
        async with visitor.game() as game:
            if not game.ended:
                choose = self._chooser(game)
                pace = traits.think_ms * (_TASK_PACE if game.status else 1)
            while not (game.ended or self._has_had_enough) and (action := choose()):
                drops = chance.random() < traits.drop_chance
                uses_pointer = action.id in (CLICK, *TaskAction) or traits.pointer == "touch"
                self._reconnects += drops
                self._actions += await game.act(
                    replace(action, data=_RULE) if action.id == TaskAction.DESCRIBE else action,
                    drop_link=drops,
                    think_ms=round(pace * chance.lognormvariate(0, 0.7)),
                    device=traits.pointer if uses_pointer else "keyboard",
                    patterns=traits.uses_patterns,
                )
        if game.ended:
            await visitor.follow("../")
        elif not self._has_had_enough:
            await visitor.submit()  # the page's first form gives up

    def _chooser(self, game: GameLink) -> Callable[[], Action | None]:
        """What gives each next action, or none to give up."""
        if game.status is None:
            player = NoisyPlayer(game.view, self._solutions, self._traits, self._seed)
            return lambda: player.choose(game.view)
        key = self._answer_keys.get(hash_frame(game.frames[0]))
        rules = Rules(game.status["trials_left"], TaskAction.DESCRIBE in game.view.moves)
        plan = iter(attempt(key, rules, self._traits, self._chance) if key else ())
        return lambda: next(plan, None)


class SimulationFailed(Exception):
    pass


async def simulate(
    link: str, waiting: Iterator[SimulatedParticipant], at_once: int, on_visit: Callable[[], object]
) -> list[Visit]:
    visits = []

    async def keep_a_seat_filled() -> None:
        for participant in waiting:
            visits.append(await participant.take_part(link))
            on_visit()

    try:
        async with asyncio.TaskGroup() as seats:
            for _ in range(at_once):
                seats.create_task(keep_a_seat_filled())
    except* (UnexpectedAnswer, aiohttp.ClientError, OSError) as failures:
        cause = str(failures.exceptions[0]) or "the server stopped answering"
        message = f"The simulation stopped after {len(visits)} participants: {cause}."
        raise SimulationFailed(message) from None
    return visits
