"""The web process is killed under 200 long runs. How long until they can all go on?"""

import asyncio
import random
import time
from statistics import median

import aiohttp

from benchmarks.speed.players import crowd
from benchmarks.speed.report import Figure, p95
from benchmarks.speed.seats import seats_in_bundled_games
from benchmarks.speed.server import Meter, serving

PLAYERS, ACTIONS = 200, 500


def measure(scale):
    seats = seats_in_bundled_games(PLAYERS, ACTIONS)
    with serving() as server:
        boards, answers, waits = asyncio.run(_come_back(server.url, Meter(server), seats))
    lead = f"After a kill, until {PLAYERS} players with {ACTIONS} actions each"
    for what, times in (("see their boards", boards), ("can act again", answers)):
        basis = f"the first {min(times):.1f} s, half {median(times):.1f} s"
        yield Figure(f"{lead} {what}", f"{max(times):.1f} s", basis)
    yield Figure("Meanwhile, p95 of those who are back", f"{p95(waits):.0f} ms")


async def _come_back(url, meter, seats):
    boards, answers, waits = [], [], []

    async def resume(seed, player):
        await _reconnect_as_a_browser_does(player, random.Random(seed))
        boards.append(time.monotonic() - killed_at)
        await player.act()
        answers.append(time.monotonic() - killed_at)
        while len(answers) < len(seats):
            await asyncio.sleep(1)
            waits.append(await player.act())

    async with crowd(url, seats) as players:
        await asyncio.sleep(5)  # the job worker is still starting
        meter.web_process().kill()  # the games that it held would be gone with it, so it has none
        killed_at = time.monotonic()
        await asyncio.gather(*(resume(*each) for each in enumerate(players)))
    return boards, answers, waits


async def _reconnect_as_a_browser_does(player, chance):
    for failures in range(100):
        await asyncio.sleep(min(3, 0.2 * 2**failures) * chance.uniform(0.5, 1))
        try:
            return await player.connect()
        except aiohttp.ClientConnectionError:
            continue
    raise AssertionError("the server never came back")
