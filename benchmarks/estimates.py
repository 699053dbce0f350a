"""How near the population figures come to the truth: `python -m benchmarks.estimates`.

Give `--real FOLDER` with the real runs' `runs.csv` to check against those too. A `*` marks a miss:
a bias over 1.5 points, coverage under 90%, or an interval over 1.5 times as wide as it need be.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.scores import ScoreRule
from tests.support import accuracy
from tests.support.accuracy import Accuracy, Likeness, Studies
from tests.support.simulated_play import SHAPES, SimulatedWorld

STUDIES = {1: 1200, 6: 300, 24: 150}  # by games. Fewer games leave more error to average away.
PEOPLE = (5, 10, 30)
AGENTS = (0.7, 1, 1.5, 2, 3)
FINISHERS = ((1, 1), (2, 2), (3, 3), (4, 5), (6, 10), (11, 30))
SUBSAMPLES = 400


def show(name: str, found: Accuracy) -> None:
    misses = abs(found.bias) > 1.5, found.coverage < 0.9, found.width > 1.5
    bias, coverage, width = ("*" if each else " " for each in misses)
    print(
        f"{name:40} bias {found.bias:+5.2f}{bias} ± {found.bias_error:.2f}"
        f" (official {found.official_bias:+5.1f})  covers {found.coverage:6.1%}{coverage}"
        f"  width {found.width:.2f}{width} ({found.points:.1f} points)",
        flush=True,
    )


def show_levels(name: str, batches: list[np.ndarray]) -> None:
    levels = np.vstack(batches)
    for fewest, most in FINISHERS:
        if len(covered := levels[(levels[:, 0] >= fewest) & (levels[:, 0] <= most), 3]):
            print(f"{name}: {fewest} to {most} finishers: {covered.mean():.1%} of {len(covered)}")
    print(f"{name}: error ratio {accuracy.error_ratio(levels):.3f}")


def show_likeness(name: str, games: list[tuple[np.ndarray, np.ndarray]]) -> None:
    spreads, skew, correlation, completion = Likeness.of(games)
    print(f"{name}: {np.round(spreads, 2)}, {skew=:.2f}, {correlation=:.2f}, {completion=:.2f}")


def main_table(world: SimulatedWorld, shape: str, share: float) -> None:
    show_likeness(shape, [game.play(world.chance.normal(size=12)) for game in world.games])
    levels = []
    for (games, count), people in itertools.product(STUDIES.items(), PEOPLE):
        studies, name = (
            Studies(world, games, people, int(count * share)),
            f"{shape} {games} x {people}",
        )
        scores = {times: studies.scores(times) for times in AGENTS}
        for times, each in scores.items():
            show(f"{name}, agent {times}", accuracy.score_accuracy(each))
        for first, second in ((0.7, 1), (1, 1.5), (1.5, 2)):
            lead = accuracy.lead_accuracy(scores[first], scores[second])
            show(f"{name}, lead of {first} over {second}", lead)
        levels.append(studies.levels())
        covered, ratio = (
            levels[-1][levels[-1][:, 0] >= 2, 3].mean(),
            accuracy.error_ratio(levels[-1]),
        )
        print(f"{name}, levels: cover {covered:.1%}, error ratio {ratio:.3f}")
    show_levels(shape, levels)


def other_cases(world: SimulatedWorld, share: float) -> None:
    """The other rules, and agents that differ by a fifth on every level."""
    levels = []
    for games, people in ((1, 10), (6, 10), (24, 10)):
        name, count = f"skewed {games} x {people}", int(STUDIES[games] * share / 2)
        studies = Studies(world, games, people, count)
        means = Studies(world, games, people, count, Rule.MEAN)
        levels.append(means.levels())
        for times in (0.7, 1, 2):
            show(f"{name}, mean rule, {times}", accuracy.score_accuracy(means.scores(times)))
            linear = studies.scores(times, ScoreRule.LINEAR)
            show(f"{name}, linear, {times}", accuracy.score_accuracy(linear))
            scores = studies.scores(times)
            slower = studies.slower(scores, 1.2)
            show(f"{name}, lead of {times} over its twin", accuracy.lead_accuracy(scores, slower))
            behind = [b[2].score - a[2].score for a, b in zip(scores, slower, strict=True)]
            share_behind = np.mean(np.greater(behind, 0.05))
            print(f"  the slower twin is ahead in {share_behind:.1%}, by at most {max(behind):.1f}")
    show_levels("skewed, mean rule", levels)


def real_runs(folder: Path, seed: int) -> None:
    games, chance = list(accuracy.real_games(folder)), np.random.RandomState(seed)
    show_likeness("real", games)
    samples = [accuracy.subsample(games, chance) for _ in range(SUBSAMPLES)]
    error = np.std(list(map(accuracy.error_ratio, samples))) / SUBSAMPLES**0.5
    print(f"real: error ratio {accuracy.error_ratio(np.vstack(samples)):.3f} ± {error:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES)
    parser.add_argument("--seed", type=int, default=1000, help="tune on another")
    parser.add_argument("--share", type=float, default=1, help="of the usual number of studies")
    options = parser.parse_args()
    if options.real:
        real_runs(options.real, options.seed)
    for shape in options.shapes:
        world = SimulatedWorld(shape, 1000, options.seed + SHAPES.index(shape))
        main_table(world, shape, options.share)
        if shape == "skewed":
            other_cases(world, options.share)
