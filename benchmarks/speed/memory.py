"""Memory for each connected player, and whether reconnecting makes it grow."""

import asyncio

from benchmarks.speed.players import crowd, flat_out, settle_in
from benchmarks.speed.report import Figure, note
from benchmarks.speed.seats import (
    WITHOUT_LS20,
    ls20_folder,
    seats_at,
    seats_in_bundled_games,
    version_of,
)
from benchmarks.speed.server import Meter, serving

PLAYERS, RECONNECTS = 200, 10_000
# They load each game's code and start the workers, which is no cost of the next player.
FIRST_PLAYERS = 12
LEVEL = 0.02  # the growth over the second half of the reconnects that still counts as none


def measure(scale):
    count = FIRST_PLAYERS + PLAYERS
    waves = max(2, round(RECONNECTS * scale / PLAYERS))
    each, sizes = _sizes(seats_in_bundled_games(count), waves)
    yield _per_player("the bundled games", each)
    growth = sizes[-1] / sizes[waves // 2] - 1
    yield Figure(
        f"Growth of memory over the last half of {waves * PLAYERS:,} reconnects",
        f"{growth:.1%}",
        f"{sizes[0]:.0f} MB before, {sizes[waves // 2]:.0f} half-way, {sizes[-1]:.0f} after",
        f"level (under {LEVEL:.0%})",
        growth < LEVEL,
    )
    if folder := ls20_folder():
        yield _per_player("`ls20`", _sizes(seats_at(version_of(folder), count), 0)[0])
    else:
        yield WITHOUT_LS20


def _sizes(seats, waves):
    """Megabytes for each player, and in all before and after each wave of reconnects."""

    async def play(url, meter):
        async with crowd(url, seats) as everyone:
            first, players = everyone[:FIRST_PLAYERS], everyone[FIRST_PLAYERS:]
            await settle_in(first)
            await flat_out(first, 2)
            before = meter.megabytes()
            await settle_in(players)
            await flat_out(players, 5)
            sizes = [meter.megabytes()]
            for _ in range(waves):
                await asyncio.gather(*map(_reconnect, players))
                sizes.append(meter.megabytes())
            note(f"  MB after each wave: {' '.join(f'{size:.0f}' for size in sizes)}")
            return (sizes[0] - before) / PLAYERS, sizes

    with serving() as server:
        return asyncio.run(play(server.url, Meter(server)))


async def _reconnect(player):
    await player.close()
    await player.connect()
    await player.act()


def _per_player(games, megabytes):
    measure = f"Memory for each connected player, {games}"
    return Figure(measure, f"{megabytes:.2f} MB", "", "under 1 MB", megabytes < 1)
