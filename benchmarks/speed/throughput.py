"""Fifty clients flat out: actions a second, bytes, and where the server's CPU goes."""

import asyncio
from collections import Counter
from statistics import mean, median

from benchmarks.peers import PRACTICE_GAME, toolkit_process
from benchmarks.speed.bare_engine import bare_engine
from benchmarks.speed.players import crowd, flat_out, settle_in
from benchmarks.speed.report import Figure, note
from benchmarks.speed.seats import WITHOUT_LS20, logged_actions, ls20_folder, seats_at, version_of
from benchmarks.speed.server import Meter, serving
from benchmarks.speed.toolkit import drive_toolkit

CLIENTS, ROUNDS, SECONDS = 50, 3, 8
# Short turns, so that a change in the machine's speed meets the server and the bare engine alike.
SHARE_TURNS, SERVER_SECONDS, BARE_SECONDS = 10, 2, 1


def measure(scale):
    with serving() as server:
        yield from asyncio.run(_measure(server, "the practice game", PRACTICE_GAME, 8, scale))
        if folder := ls20_folder():
            yield from asyncio.run(_measure(server, "`ls20`", folder, 3, scale))
        else:
            yield WITHOUT_LS20


async def _measure(server, name, folder, target, scale):
    seats = seats_at(version_of(folder), CLIENTS)
    async with crowd(server.url, seats) as players:
        await settle_in(players)
        with toolkit_process(folder) as toolkit:
            await flat_out(players, 3)  # the job worker may still be starting
            figures = await _race(name, players, toolkit, seats, target, SECONDS * scale)
        if folder != PRACTICE_GAME:
            turns = max(1, round(SHARE_TURNS * scale))
            figures.append(await _engine_share(name, players, Meter(server), seats, turns))
    assert logged_actions(seats) == _answered(players), "an answered action is not stored"
    return figures


async def _race(name, players, toolkit, seats, target, seconds):
    game_id, scripts = seats[0].run.game_identifier, [seat.script for seat in seats]
    ours, theirs, their_sizes = [], [], []
    for _ in range(ROUNDS):
        ours.append(await flat_out(players, seconds) / seconds)
        count, size = await drive_toolkit(toolkit, game_id, scripts, seconds)
        theirs.append(count / seconds)
        their_sizes.append(size)
        note(f"  {game_id}: {ours[-1]:.0f} a second, and the toolkit {theirs[-1]:.0f}")
    ratio = median(here / there for here, there in zip(ours, theirs, strict=True))
    our_size = sum(player.bytes for player in players) / _answered(players)
    their_size = mean(their_sizes)
    return [
        Figure(
            f"Actions a second against the toolkit's server, {name}",
            f"{ratio:.1f}×",
            f"{median(ours):,.0f} against {median(theirs):,.0f}",
            f"{target}×",
            ratio >= target,
        ),
        Figure(
            f"Bytes an action against the toolkit's JSON, {name}",
            f"1/{their_size / our_size:.1f}",
            f"{our_size:,.0f} against {their_size:,.0f}",
            "under 1/20",
            20 * our_size < their_size,
        ),
    ]


async def _engine_share(name, players, meter, seats, turns):
    served, answered, bare = Counter(), _answered(players), []
    blueprint = seats[0].run.game_version.blueprint
    with bare_engine(blueprint, [seat.script for seat in seats]) as play_bare:
        for _ in range(turns):
            before = meter.cpu_seconds()
            await flat_out(players, SERVER_SECONDS)
            served += meter.cpu_seconds() - before
            bare.append(play_bare(BARE_SECONDS))
    actions = _answered(players) - answered
    bare_ms = 1000 * sum(spent for spent, _ in bare) / sum(count for _, count in bare)
    server_ms = 1000 * served.total() / actions
    parts = ", ".join(f"{part} {1000 * each / actions:.2f}" for part, each in served.most_common())
    return Figure(
        f"Bare engine time as a share of server CPU, {name}",
        f"{bare_ms / server_ms:.0%}",
        f"{bare_ms:.2f} of {server_ms:.2f} ms: {parts}",
        "50%",
        2 * bare_ms >= server_ms,
    )


def _answered(players):
    return sum(player.answered for player in players)
