"""Actions a second through the API, beside the toolkit's own server, on one game.

    python -m benchmarks.api [--game FOLDER] [--clients 50] [--seconds 10] [--rounds 3]

Ours checks a key and commits every action. The toolkit's stores nothing. Last, it times a
simulated participant's actions, alone and while the same clients run flat out.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.peers import PRACTICE_GAME, drive_api, toolkit_process
from studyplatform.bots.client import Visitor
from studyplatform.engine.contract import RESET, Action
from tests.support.installation import Installation, own_database


async def waits_of_a_participant(link, beside):
    """The median and 95th percentile wait in ms, and whatever `beside` returns."""
    async with Visitor(link) as visitor:
        await visitor.submit(choice="agree")
        await visitor.submit()
        await visitor.submit()
        async with visitor.game() as game:
            await game.act(Action(RESET))
            other, waits = asyncio.create_task(beside), []
            while not other.done():
                began = time.perf_counter()
                await game.act(Action(RESET))
                waits.append(1000 * (time.perf_counter() - began))
                await asyncio.sleep(0.05)
    return statistics.median(waits), statistics.quantiles(waits, n=20)[-1], other.result()


def print_rates(rounds, stored):
    answered = sum(here.answered for here, _ in rounds)
    assert stored == answered, f"{answered} actions were answered, but {stored} are stored"
    for here, there in rounds:
        print(f"ours {here.rate:6.0f}/s   toolkit {there.rate:6.0f}/s")
    ratio = statistics.median(here.rate / there.rate for here, there in rounds)
    print(f"{ratio:.1f}× the toolkit's, with all {stored:,} actions stored")


def print_waits(site, address, game_id, crowd, seconds):
    printed = site.run("create_study", "waits", game_id, "--no-practice").stdout
    link = address + urlsplit(printed.split()[-1]).path
    alone = asyncio.run(waits_of_a_participant(link, asyncio.sleep(seconds)))
    *beside, load = asyncio.run(waits_of_a_participant(link, crowd(address)))
    print("a participant alone: median {:.1f} ms, p95 {:.1f} ms".format(*alone))
    print("beside agents at {:.0f}/s: median {:.1f} ms, p95 {:.1f} ms".format(load.rate, *beside))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--game", type=Path, default=PRACTICE_GAME)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    folder = options.game.resolve()
    game_id = json.loads(next(folder.rglob("metadata.json")).read_text())["game_id"]

    with tempfile.TemporaryDirectory() as scratch, own_database() as url:
        site = Installation(Path(scratch) / "home", DATABASE_URL=url).migrate()
        site.run("add_games", folder)
        secret = site.run("api_key", "Benchmark", "--rate", "0").stdout.strip()

        def crowd(address):
            return drive_api(address, secret, game_id, options.clients, options.seconds)

        with site.web_process() as ours, toolkit_process(folder) as theirs:
            rounds = [
                (asyncio.run(crowd(ours)), asyncio.run(crowd(theirs)))
                for _ in range(options.rounds)
            ]
            ((stored,),) = site.query("SELECT count(*) FROM play_loggedaction")
            print_rates(rounds, stored)
            print_waits(site, ours, game_id, crowd, options.seconds)


if __name__ == "__main__":
    main()
