"""Actions a second through the API, beside the toolkit's own server, on one game.

    python -m tests.bench.api [--game FOLDER] [--clients 50] [--seconds 10] [--rounds 3]

Ours checks a key and commits every action. The toolkit's stores nothing.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
from pathlib import Path

from tests.bench.peers import PRACTICE_GAME, drive_api, toolkit_process
from tests.support.installation import Installation, own_database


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
        with site.web_process() as ours, toolkit_process(folder) as theirs:
            rounds = [
                [
                    asyncio.run(drive_api(each, secret, game_id, options.clients, options.seconds))
                    for each in (ours, theirs)
                ]
                for _ in range(options.rounds)
            ]
        ((stored,),) = site.query("SELECT count(*) FROM play_loggedaction")

    answered = sum(here.answered for here, _ in rounds)
    assert stored == answered, f"{answered} actions were answered, but {stored} are stored"
    for here, there in rounds:
        print(f"ours {here.rate:6.0f}/s   toolkit {there.rate:6.0f}/s")
    ratio = statistics.median(here.rate / there.rate for here, there in rounds)
    print(f"{game_id}, {options.clients} clients: {ratio:.1f}×, with all {stored:,} actions stored")


if __name__ == "__main__":
    main()
