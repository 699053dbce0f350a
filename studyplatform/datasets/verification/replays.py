"""Replays many runs at once, on as many engine workers as there are cores."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from functools import cache

from django.conf import settings

from studyplatform.catalog.models import GameVersion
from studyplatform.datasets.verification.report import Difference, VerifyReport, at_action, shown
from studyplatform.engine.contract import (
    UNKNOWN_ACTION,
    Action,
    Blueprint,
    GameFault,
    Outcome,
    Rules,
    action_name,
    allowed_actions,
)
from studyplatform.engine.pool import EnginePool
from studyplatform.engine.process import WorkerLost
from studyplatform.engine.replay import Recorded

_MOST_WORKERS = 16  # one process reads the logs, and cannot feed more
_MOST_ATTEMPTS = 8


@dataclass(frozen=True)
class ReplayJob:
    run: str
    blueprint: Blueprint
    seed: int
    log: Sequence[Recorded]  # from the opening
    refuses_unavailable: bool


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def describe_action(action: Action) -> str:
    place = (
        f" at {action.data.get('x')}, {action.data.get('y')}"
        if action.data.keys() & {"x", "y"}
        else ""
    )
    return action_name(action) + place


def replay_all(
    jobs: Iterable[ReplayJob], workers: int
) -> Iterator[tuple[ReplayJob, Difference | None]]:
    """Each job with its first difference, in the order given. Only a few are held at a time."""
    pool = EnginePool(workers, settings.STEP_TIMEOUT)
    under_way: deque[tuple[ReplayJob, Future[Difference | None]]] = deque()
    with _loop_for(pool) as loop:
        for job in jobs:
            under_way.append((job, asyncio.run_coroutine_threadsafe(_replay(pool, job), loop)))
            if len(under_way) > 2 * workers:
                oldest, result = under_way.popleft()
                yield oldest, result.result()
        for job, result in under_way:
            yield job, result.result()


@contextmanager
def _loop_for(pool: EnginePool) -> Iterator[asyncio.AbstractEventLoop]:
    """In a thread of its own, so that the workers go on while the next run is being read."""
    started: Future[asyncio.AbstractEventLoop] = Future()
    finished = asyncio.Event()

    async def serve() -> None:
        async with pool:
            started.set_result(asyncio.get_running_loop())
            await finished.wait()
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    loop = started.result()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(finished.set)
        thread.join()


async def _replay(pool: EnginePool, job: ReplayJob) -> Difference | None:
    matched, cause, faults = 0, "", 0
    for attempt in range(_MOST_ATTEMPTS):
        matched, before = 0, None
        try:
            # A batch that fails says nothing of its earlier steps, so a retry takes them singly.
            async with aclosing(_outcomes(pool, job, singly=attempt > 0)) as outcomes:
                async for outcome in outcomes:
                    recorded = job.log[matched]
                    if cause := _refusal(job, recorded, before) or _against(recorded, outcome):
                        return Difference(at_action(job.run, matched), cause)
                    matched, before = matched + 1, outcome
            return None
        except WorkerLost as loss:  # another game's doing
            cause = str(loss)
        except GameFault as fault:
            cause, faults = f"the game fails here: {fault}", faults + 1
            if faults == 2:  # a busy machine can time one step out
                break
    return Difference(at_action(job.run, matched), cause)


async def _outcomes(pool: EnginePool, job: ReplayJob, *, singly: bool) -> AsyncGenerator[Outcome]:
    game, opening = await pool.open(job.blueprint, job.seed)
    try:
        yield opening
        actions = [recorded.action for recorded in job.log[1:]]
        for batch in [[action] for action in actions] if singly else [actions]:
            async for outcome in game.replay(batch):
                yield outcome
    finally:
        game.close()


def _refusal(job: ReplayJob, recorded: Recorded, before: Outcome | None) -> str:
    if not (job.refuses_unavailable and before):
        return ""
    is_offered = recorded.action.id in allowed_actions(before.state, before.available_actions)
    return "" if is_offered else f"the game did not offer {action_name(recorded.action)} here"


def _against(recorded: Recorded, outcome: Outcome) -> str:
    gives = recorded.difference(outcome, shown)
    return gives and f"replaying {describe_action(recorded.action)} gives {gives}"


@dataclass(frozen=True, kw_only=True)
class LoggedRun:
    run: str
    game: str
    content_hash: str  # empty if it is not known
    seed: int
    log: Sequence[Recorded]  # from the opening, for as far as it could be read
    refuses_unavailable: bool
    difference: Difference | None  # what shows without the game
    rules: Rules = field(default_factory=Rules)


def check_runs(runs: Iterable[LoggedRun], report: VerifyReport, workers: int) -> None:
    """A replay's difference takes the place of any other, which it comes before or explains."""
    found: dict[str, Difference | None] = {}
    earlier = len(report.differences)
    try:
        for job, difference in replay_all(_jobs(runs, report, found), workers):
            report.checked.update({"runs replayed": 1, "actions replayed": len(job.log) - 1})
            found[job.run] = difference or found[job.run]
    finally:
        report.differences[earlier:earlier] = filter(None, found.values())


def _jobs(
    runs: Iterable[LoggedRun], report: VerifyReport, found: dict[str, Difference | None]
) -> Iterator[ReplayJob]:
    @cache
    def installed(identifier: str) -> GameVersion | None:
        return GameVersion.objects.filter(identifier=identifier).first()

    for run in runs:
        found[run.run] = run.difference
        version = installed(run.game) if run.game.isprintable() else None
        if version is None:
            report.not_replayed[f"the game {shown(run.game)} is not installed"].append(run.run)
        elif run.content_hash not in ("", version.content_hash):
            what = f"it was played on other code than the installed {version}"
            found[run.run] = Difference(f"run {run.run}", what)
        elif any(recorded.action.id == UNKNOWN_ACTION for recorded in run.log):
            report.not_replayed["its recording does not say which actions were taken"].append(
                run.run
            )
        elif run.log:
            blueprint = version.blueprint.under(run.rules)
            yield ReplayJob(run.run, blueprint, run.seed, run.log, run.refuses_unavailable)
