"""The most players that one web process holds, each acting once a second."""

import asyncio
import time
from contextlib import AsyncExitStack

from benchmarks.speed.players import crowd, once_a_second, settle_in
from benchmarks.speed.report import Figure, note, p95
from benchmarks.speed.seats import seats_in_bundled_games
from benchmarks.speed.server import Meter, serving

STEP, MOST, SECONDS, LIMIT_MS = 100, 3000, 15, 100


def measure(scale):
    with serving() as server:
        steps = asyncio.run(_climb(server.url, Meter(server), SECONDS * scale))
    held = [count for count, (wait, _) in steps.items() if wait < LIMIT_MS]
    most = max(held, default=0)
    waits = ", ".join(f"{count:,}: {wait:.0f}" for count, (wait, _) in steps.items())
    result = f"{most:,}{' or more' if most == MOST else ''}"
    yield Figure(f"Most players with p95 under {LIMIT_MS} ms", result, f"p95 in ms at {waits}")
    if most:
        cores = steps[most][1]
        parts = ", ".join(f"{part} {each:.2f}" for part, each in cores.items())
        yield Figure("Cores in use with that many", f"{sum(cores.values()):.2f}", parts)


async def _climb(url, meter, seconds):
    """The p95 and the cores in use at each size, up to the first that is too slow."""
    steps, players = {}, []
    async with AsyncExitStack() as crowds:
        for count in range(STEP, MOST + 1, STEP):
            seats = await asyncio.to_thread(seats_in_bundled_games, STEP)
            players += await crowds.enter_async_context(crowd(url, seats))
            await settle_in(players[-STEP:])
            before, began = meter.cpu_seconds(), time.monotonic()
            wait = p95(await once_a_second(players, seconds))
            spent, elapsed = meter.cpu_seconds() - before, time.monotonic() - began
            steps[count] = wait, {part: each / elapsed for part, each in spent.most_common()}
            note(f"  {count:,} players: p95 {wait:.0f} ms, {spent.total() / elapsed:.2f} cores")
            if wait >= LIMIT_MS:
                break
    return steps
