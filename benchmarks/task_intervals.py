"""How often a set's intervals cover the truth: `python -m benchmarks.task_intervals`.

A person solves a task if ability + ease + noise > 0. All three are normal, with deviation 1.
"""

from collections import Counter

import numpy as np
from scipy.stats import norm

from studyplatform.scoring.proportions import wilson_around
from studyplatform.scoring.tasks import SetFigures, TaskAttempt, TaskFigures

MEAN_EASE = 0.8
DESIGNS = [(10, 8, 8), (200, 8, 8), (200, 120, 10), (200, 400, 5), (30, 400, 5)]


def coverage(people, tasks, each, *, studies):
    chance, covered = np.random.default_rng(0), Counter()
    for _ in range(studies):
        ease = chance.normal(MEAN_EASE, 1, tasks)
        figures = _study(chance, people, ease, each)
        of_set, of_like = norm.cdf(ease / 2**0.5).mean(), norm.cdf(MEAN_EASE / 3**0.5)
        naive = wilson_around(figures.fraction_of_tasks_solved, figures.runs)
        for name, interval, truth in [
            ("this set", figures.interval, of_set),
            ("like tasks", figures.interval_for_like_tasks, of_like),
            ("as if independent", naive, of_set),
        ]:
            covered[name] += bool(interval.low <= truth <= interval.high)
    return {name: count / studies for name, count in covered.items()}


def _study(chance, people, ease, each):
    """Each person gets the tasks that the fewest have had."""
    tries, given = [[] for _ in ease], np.zeros(len(ease))
    for person, ability in enumerate(chance.normal(0, 1, people)):
        theirs = np.argsort(given + chance.random(len(ease)))[:each]
        given[theirs] += 1
        solved = ability + ease[theirs] + chance.normal(0, 1, each) > 0
        for task, is_solved in zip(theirs.tolist(), solved.tolist(), strict=True):
            tries[task].append(TaskAttempt(person, 1 if is_solved else None))
    return SetFigures(list(map(TaskFigures, tries)))


if __name__ == "__main__":
    for design in DESIGNS:
        print("{} people, {} tasks, {} each:".format(*design), coverage(*design, studies=1000))
