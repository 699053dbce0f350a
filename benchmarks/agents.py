"""Prints how far each reference agent gets in each game on one budget, as a Markdown table.

    PYTHONHASHSEED=0 python benchmarks/agents.py games environment_files --actions 5000

It runs the games' code in this process.
"""

import argparse
import time
from pathlib import Path

from studyplatform.bots.agents import Agent, RandomAgent, View
from studyplatform.bots.explorer import Explorer
from studyplatform.engine.contract import State
from studyplatform.engine.environments import build_environment
from studyplatform.engine.folders import GameFolder, find_game_folders, read_game_folder


def play(game: GameFolder, agent: Agent, actions: int) -> tuple[list[int], int]:
    """The number of the action that completed each level, and how many levels there are."""
    environment = build_environment(game.blueprint, seed=0)
    seen = environment.open()
    completed_at: list[int] = []
    for number in range(1, actions + 1):
        seen = environment.step(agent.choose(View.of(seen)))
        completed_at += [number] * (seen.levels_completed - len(completed_at))
        if seen.state == State.WIN:
            break
    return completed_at, seen.level_count


def print_table(root: Path, actions: int, seed: int) -> None:
    print("| Game | Levels | Random | at action | Explorer | at action |")
    print("|---|--:|--:|---|--:|---|")
    totals = [0, 0, 0]
    for game in map(read_game_folder, find_game_folders(root)):
        by_chance, levels = play(game, RandomAgent(seed), actions)
        by_search, _ = play(game, Explorer(seed), actions)
        cells = [f"{len(won)} | {', '.join(map(str, won))}" for won in (by_chance, by_search)]
        print(f"| `{game.metadata.game_id}` | {levels} | {' | '.join(cells)} |", flush=True)
        counts = (levels, len(by_chance), len(by_search))
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
    print("| **All** | **{}** | **{}** | | **{}** | |\n".format(*totals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("roots", metavar="DIR", nargs="+", type=Path, help="a table for each")
    parser.add_argument("--actions", type=int, default=5000, help="per agent and game")
    parser.add_argument("--seed", type=int, default=0, help="for the agents")
    options = parser.parse_args()
    for root in options.roots:
        if not find_game_folders(root):
            parser.error(f"there are no games in {root}")
    for root in options.roots:
        print_table(root, options.actions, options.seed)
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
