"""The CPU time and memory of a study's statistics: `python -m benchmarks.statistics_speed PEOPLE`.

Every simulated person plays all 25 games. Set OPENBLAS_NUM_THREADS=1 to measure one core.
"""

import resource
import sys
import time
from contextlib import contextmanager

from studyplatform.scoring.ability_fit import fit
from studyplatform.scoring.estimates import estimate_levels
from studyplatform.scoring.population import Population, PopulationScore
from studyplatform.scoring.scores import ScoreRule
from tests.support.simulated_abilities import runs_of
from tests.support.simulated_play import SimulatedWorld

GAMES = 25


@contextmanager
def timed(name):
    start = time.process_time()
    yield
    print(f"{name}: {time.process_time() - start:.1f} s", flush=True)


def main(people):
    world = SimulatedWorld(games=GAMES)
    games, _, runs = runs_of(world, GAMES, people, games_each=GAMES)
    named = {f"g{n:03}": game for n, game in enumerate(games)}
    card = {name: world.agent(game, 1.5) for name, game in named.items()}
    levels = {(name, n + 1): {} for name, game in named.items() for n in range(game.level_count)}
    for run in runs:
        for level, solved, actions in run.responses:
            if solved:
                levels[run.group, level][run.person] = actions
    print(f"{people} people, {sum(len(run.responses) for run in runs)} attempts at levels")

    with timed("all"):
        with timed("estimates"):
            population = Population(estimate_levels(levels))
        with timed("population score"):
            score = PopulationScore.mean_of(
                population.game_score(ScoreRule.RHAE, name, game.level_count, card[name])
                for name, game in named.items()
            )
            interval = score.interval
        with timed("difficulty and ability"):
            scale = fit(runs)
    print(f"score {interval.low:.1f} to {interval.high:.1f}, reliability {scale.reliability}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kilobytes
    print(f"peak memory, with the simulated runs: {peak:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]))
