import random

import numpy as np
import pytest

from studyplatform.scoring.estimates import estimate_levels
from studyplatform.scoring.population import Population, PopulationScore
from studyplatform.scoring.scores import ScoreRule, game_score
from tests.support import accuracy
from tests.support.simulated_play import SimulatedWorld

RHAE, BASELINES = ScoreRule.RHAE, [20, 50, 90]


def population(paces):
    levels = {
        ("game", number): {who: round(pace * baseline) for who, pace in enumerate(paces)}
        for number, baseline in enumerate(BASELINES, start=1)
    }
    return Population(estimate_levels({**levels, ("game", 4): {}, ("lost", 1): {}}))


@pytest.fixture(scope="module")
def small():
    return population([0.5, 0.8, 1, 1.4, 2.5])


@pytest.fixture(scope="module")
def world():
    return SimulatedWorld(games=100, seed=1)


@pytest.mark.parametrize("rule", ScoreRule)
def test_with_no_doubt_left_it_is_the_official_score(rule):
    sure, chance = population([1] * 20_000), random.Random(0)
    for _ in range(40):
        run = [chance.choice([0, 1, 15, 20, 45, 70, 200]) for _ in range(chance.randint(0, 3))]
        found, official = sure.game_score(rule, "game", 3, run), game_score(rule, BASELINES, run)
        assert [found.score, *found.interval] == pytest.approx([official] * 3, abs=0.05)


def test_there_is_no_score_without_a_finisher_or_for_levels_that_the_game_lacks(small):
    assert small.game_score(RHAE, "lost", 1, [5]) is None
    assert small.game_score(RHAE, "game", 2, [5] * 3) is None
    assert small.game_score(RHAE, "game", 5, [5] * 5) is None


@pytest.mark.parametrize("run", [[], [0], [0, 0]])
def test_a_run_that_earned_nothing_surely_scores_nothing(small, run):
    found = small.game_score(RHAE, "game", 4, run)
    assert (found.score, *found.interval) == (0, 0, 0)


def test_a_level_that_nobody_finished_adds_to_the_score_and_to_its_doubt(small):
    short, long = (small.game_score(RHAE, "game", 4, run) for run in ([40] * 3, [40] * 3 + [200]))
    assert long.interval.high > short.interval.high + 20


@pytest.mark.parametrize("rule", ScoreRule)
def test_the_interval_holds_the_score_and_keeps_within_what_can_be_scored(small, rule):
    for times in np.geomspace(0.05, 10**6, 40):
        found = small.game_score(rule, "game", 4, [round(times * each) for each in BASELINES])
        assert 0 <= found.interval.low <= found.score <= found.interval.high <= found.most


def test_a_run_at_the_cap_gets_all_that_its_levels_give(small):
    for times in np.linspace(0.1, 0.8, 15):
        found = small.game_score(RHAE, "game", 4, [round(times * each) for each in BASELINES])
        assert found.score == found.interval.high == pytest.approx(60)


def test_a_game_with_no_score_counts_as_nothing(small):
    found = small.game_score(RHAE, "game", 4, [40, 100])
    halved = PopulationScore.mean_of([found, None])
    assert halved.score == pytest.approx(found.score / 2)
    assert halved.interval == pytest.approx([each / 2 for each in found.interval])
    assert PopulationScore.mean_of([]).interval == (0, 0)


def test_a_lead_is_surer_than_either_score(small):
    first, second = (small.game_score(RHAE, "game", 4, run) for run in ([40, 100], [44, 110]))
    low, high = first.interval_of_lead_over(second)
    assert first.interval.low < second.interval.high
    assert 0 < high - low < (first.interval.high - first.interval.low) / 2
    assert second.interval_of_lead_over(first) == pytest.approx((-high, -low))
    assert first.interval_of_lead_over(first) == (0, 0)


def test_a_far_quicker_run_leads_even_in_a_tiny_study():
    tiny = population([0.6, 1.5])
    quick, slow = (tiny.game_score(RHAE, "game", 4, run) for run in ([70, 170], [200]))
    assert slow.interval.low > 0
    assert quick.interval_of_lead_over(slow).low > 0


def test_a_score_does_not_depend_on_what_was_scored_before(world):
    estimates = estimate_levels(world.study(3, 5)[1])
    used, fresh = Population(estimates), Population(estimates)
    used.game_score(RHAE, 2, 6, [30, 90])
    first, second = (each.game_score(RHAE, 0, 6, [50, 70]) for each in (used, fresh))
    assert (first.score, first.interval) == (second.score, second.interval)


@pytest.mark.slow
def test_the_lean_of_the_official_score_is_gone(world):
    found = accuracy.score_accuracy(accuracy.Studies(world, 6, 10, 100).scores(2))
    assert found.official_bias > 5
    assert abs(found.bias) <= 1.5
    assert found.coverage >= 0.9
    assert found.width <= 1.5


@pytest.mark.slow
@pytest.mark.parametrize(("games", "people", "count"), [(1, 30, 900), (24, 10, 60)])
def test_scores_and_leads_are_on_target(games, people, count):
    studies = accuracy.Studies(SimulatedWorld(games=200, seed=2), games, people, count)
    level, slow = studies.scores(1), studies.scores(2)
    for found in (
        *map(accuracy.score_accuracy, [level, slow, studies.scores(1, ScoreRule.LINEAR)]),
        accuracy.lead_accuracy(level, slow),
        accuracy.lead_accuracy(slow, studies.slower(slow, 1.2)),
    ):
        assert abs(found.bias) <= 1.5
        assert found.coverage >= 0.9
        assert found.width <= 1.5
