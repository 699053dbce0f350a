"""Fifty clients flat out: actions a second, bytes, and where the server's CPU goes."""

import asyncio
from collections import Counter
from statistics import median
from typing import NamedTuple

from tests.bench.peers import PRACTICE_GAME, toolkit_process
from tests.bench.speed.players import crowd, flat_out, settle_in
from tests.bench.speed.report import Figure, note
from tests.bench.speed.rivals import bare_engine_seconds, drive_toolkit
from tests.bench.speed.seats import logged_actions, ls20_folder, seats_at, version_of
from tests.bench.speed.server import Meter, serving

CLIENTS, ROUNDS, SECONDS = 50, 3, 10


class Round(NamedTuple):
    ours: float  # actions a second
    theirs: float
    our_bytes: float  # an action
    their_bytes: float
    cpu: Counter  # seconds an action, by part
    bare: float


def measure(scale):
    practice = _race(PRACTICE_GAME, SECONDS * scale)
    yield _speed("the practice game", practice, 8)
    yield _bytes("the practice game", practice)
    if folder := ls20_folder():
        ls20 = _race(folder, SECONDS * scale)
        yield _speed("`ls20`", ls20, 3)
        yield _bytes("`ls20`", ls20)
        yield _engine_share(ls20)


def _race(folder, seconds):
    version = version_of(folder)
    seats = seats_at(version, CLIENTS)
    scripts = [seat.script for seat in seats]

    async def rounds(server, toolkit, meter):
        async with crowd(server.url, seats) as players:
            await settle_in(players)
            await flat_out(players, 2)  # the job worker is still starting
            for _ in range(ROUNDS):
                before, answered = meter.cpu_seconds(), _answered(players)
                ours = await flat_out(players, seconds)
                spent, answered = meter.cpu_seconds() - before, _answered(players) - answered
                cpu = Counter({part: each / answered for part, each in spent.items()})
                theirs, size = await drive_toolkit(toolkit, version.identifier, scripts, seconds)
                bare = bare_engine_seconds(version, scripts, len(scripts[0].loop))
                our_size = sum(player.bytes for player in players) / _answered(players)
                done = Round(ours / seconds, theirs / seconds, our_size, size, cpu, bare)
                note(f"  {version.identifier}: {done.ours:.0f}/s, toolkit {done.theirs:.0f}/s")
                yield done
        assert logged_actions(seats) == _answered(players), "an answered action is not stored"

    async def collect(*arguments):
        return [each async for each in rounds(*arguments)]

    with serving() as server, toolkit_process(folder) as toolkit:
        return asyncio.run(collect(server, toolkit, Meter(server)))


def _answered(players):
    return sum(player.answered for player in players)


def _speed(game, rounds, target):
    ratio = median(each.ours / each.theirs for each in rounds)
    ours, theirs = median(each.ours for each in rounds), median(each.theirs for each in rounds)
    return Figure(
        f"Actions a second against the toolkit's server, {game}",
        f"{ratio:.1f}×",
        f"{ours:,.0f} against {theirs:,.0f}",
        f"{target}×",
        ratio >= target,
    )


def _bytes(game, rounds):
    ours, theirs = rounds[-1].our_bytes, median(each.their_bytes for each in rounds)
    return Figure(
        f"Bytes an action against the toolkit's JSON, {game}",
        f"1/{theirs / ours:.1f}",
        f"{ours:,.0f} against {theirs:,.0f}",
        "under 1/20",
        20 * ours < theirs,
    )


def _engine_share(rounds):
    middle = sorted(rounds, key=lambda each: each.bare / each.cpu.total())[len(rounds) // 2]
    share = middle.bare / middle.cpu.total()
    parts = ", ".join(f"{part} {1000 * each:.2f}" for part, each in middle.cpu.most_common())
    return Figure(
        "Bare engine time as a share of server CPU, `ls20`",
        f"{share:.0%}",
        f"{1000 * middle.bare:.2f} of {1000 * middle.cpu.total():.2f} ms: {parts}",
        "50%",
        share >= 0.5,
    )
