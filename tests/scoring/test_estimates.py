import random

import numpy as np
import pytest

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.estimates import ESTIMATED_RULES, estimate_levels
from tests.support import accuracy
from tests.support.simulated_play import SimulatedWorld

each_rule = pytest.mark.parametrize("rule", ESTIMATED_RULES)


@pytest.fixture
def study():
    return SimulatedWorld(games=6).study(6, 10)[1]


def alone(counts, rule=Rule.UPPER_MEDIAN):
    return estimate_levels({("game", 1): dict(enumerate(counts))}, rule).of("game", 1)


def reach(found):
    return found.high / found.low


@pytest.mark.parametrize("rule", [Rule.BEST, Rule.SECOND_BEST])
def test_the_fewest_actions_have_no_estimate(rule):
    assert alone([10, 20, 30], rule) is None


def test_only_a_level_that_someone_finished_has_an_estimate():
    found = estimate_levels({("won", 1): {"ann": 9}, ("won", 2): {}, ("lost", 1): {}})
    assert found.of("won", 1)
    assert found.of("won", 2) is found.of("lost", 1) is found.of("unknown", 1) is None
    assert set(found.places) == {("won", 1), ("won", 2)}
    assert estimate_levels({}).of("won", 1) is None
    assert not estimate_levels({}).variances.size


@each_rule
def test_one_finisher_gives_a_wide_interval_which_more_narrow(rule):
    one, two, ten = (alone(counts, rule) for counts in ([40], [30, 53], [30, 53] * 5))
    assert one.low < 20 < 80 < one.high
    assert reach(one) > reach(two) > reach(ten)


def test_a_few_ties_leave_doubt_and_many_leave_none():
    few, many = alone([20] * 4), alone([20] * 500)
    assert few.estimate == many.estimate == 20
    assert few.low < 16 < 25 < few.high
    assert (many.low, many.high) == (19, 21)


@each_rule
@pytest.mark.parametrize(
    "counts", [[0], [1], [0] * 9, [0, 1, 2], [5_000_000], [1, 5_000_000], [0, 0, 0, 10**15]]
)
def test_extreme_counts_give_an_ordered_interval(counts, rule):
    found = alone(counts, rule)
    assert 1 <= found.low <= found.estimate <= found.high


def test_one_run_of_millions_of_actions_hardly_moves_the_study(study):
    before = estimate_levels(study)
    slowest = max(study[0, 1], key=study[0, 1].get)
    study[0, 1][slowest] = 5_000_000
    after = estimate_levels(study)
    assert after.log_baselines == pytest.approx(before.log_baselines, abs=0.1)
    assert after.variances[1:] == pytest.approx(before.variances[1:], rel=0.15)


@pytest.mark.parametrize("median", [2, 20_000])
def test_a_level_unlike_all_the_others_keeps_its_own_size(study, median):
    study[0, 2] = {n: round(median * each) for n, each in enumerate([0.6, 0.8, 1, 1.3, 1.9])}
    found = estimate_levels(study).of(0, 2)
    assert found.low <= median <= found.high
    assert found.estimate == pytest.approx(median, rel=0.35)


def test_games_of_one_level_and_runs_that_share_no_player(study):
    firsts = {level: finishers for level, finishers in study.items() if level[1] == 1}
    strangers = {x: {(x[0], who): n for who, n in each.items()} for x, each in study.items()}
    for levels in (firsts, strangers):
        estimates = estimate_levels(levels)
        for level, finishers in firsts.items():
            found = estimates.of(*level)
            assert found.low < np.median(list(finishers.values())) < found.high


def test_finishers_who_are_slow_in_other_games_lower_the_estimate():
    def estimate(finishers):
        paces = {who: 15 if who < 5 else 60 for who in range(10)}
        levels = {(game, level): paces for game in "abc" for level in (1, 2, 3)}
        return estimate_levels(
            {**levels, ("d", 1): dict(zip(finishers, [20, 30, 45], strict=True))}
        )

    assert estimate([5, 6, 7]).of("d", 1).estimate < 0.8 * estimate([0, 1, 2]).of("d", 1).estimate


@each_rule
def test_neither_order_nor_names_change_anything(study, rule):
    def shuffled(items):
        return random.Random(1).sample(list(items), len(items))

    other = {
        x: {f"p{-who}": n for who, n in shuffled(y.items())} for x, y in shuffled(study.items())
    }
    first, second = estimate_levels(study, rule), estimate_levels(other, rule)
    assert first.places == second.places
    assert first.log_baselines == pytest.approx(second.log_baselines, abs=1e-10)
    assert first.shared == pytest.approx(second.shared, abs=1e-10)
    assert [first.of(*level) for level in study] == [second.of(*level) for level in study]


@pytest.mark.parametrize(
    "draw",
    [
        lambda chance, n: 30 + chance.exponential(200, n),
        lambda chance, n: 100 * (1 + chance.pareto(0.8, n)),
        lambda chance, n: 500 - chance.exponential(60, n).clip(max=400),
        lambda chance, n: np.where(chance.rand(n) < 0.6, 100, 900) * chance.lognormal(0, 0.2, n),
    ],
    ids=["skewed", "heavy", "skewed to the left", "two clusters"],
)
def test_a_large_sample_gives_its_own_median_whatever_its_shape(draw):
    counts = draw(np.random.RandomState(0), 20_000).round().astype(int).tolist()
    found = alone(counts)
    assert found.estimate == pytest.approx(np.median(counts), rel=0.005)
    assert reach(found) < 1.07


def test_a_game_that_only_strong_players_get_keeps_their_median():
    chance = np.random.RandomState(0)
    paces = np.sort(chance.normal(5, 0.5, 4000))

    def level(people):
        return dict(enumerate(np.exp(chance.normal(paces[:people], 0.3)).astype(int).tolist()))

    levels = {("all", 1): level(4000), ("all", 2): level(4000), ("strong", 1): level(1500)}
    median = np.median(list(levels["strong", 1].values()))
    assert estimate_levels(levels).of("strong", 1).estimate == pytest.approx(median, rel=0.01)


def test_a_median_between_two_clusters_is_in_doubt():
    chance = np.random.RandomState(0)

    def draw(n):
        return np.where(chance.rand(n) < 0.52, 100, 400) * chance.lognormal(0, 0.25, n)

    truth = np.median(draw(10**6))
    found = [alone(draw(500).round().astype(int).tolist()) for _ in range(200)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.9


@each_rule
def test_the_covariance_stays_positive_definite_in_odd_studies(rule):
    chance = random.Random(0)
    for _ in range(150):
        paces = [chance.choice([0, 1, 7, 300, 10**6]) for _ in range(chance.choice([1, 3, 40]))]
        noise, turnout = chance.choice([0, 0.1, 3]), chance.choice([0.3, 1])
        levels = {
            (game, level + 1): {
                who: round(pace * chance.lognormvariate(0, noise))
                for who, pace in enumerate(paces)
                if chance.random() < turnout
            }
            for game in range(chance.randint(1, 4))
            for level in range(chance.randint(1, 6))
        }
        found = estimate_levels(levels, rule)
        assert np.isfinite(found.log_baselines).all()
        assert all(np.linalg.eigvalsh(each).min() > 0 for each in found.covariances.values())
        assert all(
            x.low <= x.estimate <= x.high for x in filter(None, (found.of(*y) for y in levels))
        )


def test_thousands_of_levels_take_room_in_proportion():
    chance = np.random.RandomState(0)
    levels = {
        (game, level + 1): dict(enumerate(chance.lognormal(4, 0.5, 6).astype(int).tolist(), game))
        for game in range(250)
        for level in range(8)
    }
    found = estimate_levels(levels)
    assert found.shared.size + sum(each.size for each in found.covariances.values()) == 2000 * 12
    assert np.median(found.log_baselines) == pytest.approx(4, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["skewed", "heavy", "tries"])
def test_intervals_cover_and_estimates_beat_the_upper_median(shape):
    world = SimulatedWorld(shape, games=60, seed=1)
    levels = np.vstack([accuracy.Studies(world, 6, people, 40).levels() for people in (5, 10)])
    finishers, covered = levels[:, 0], levels[:, 3]
    assert covered[finishers == 2].mean() >= 0.9
    assert covered[finishers > 2].mean() >= 0.9
    assert accuracy.error_ratio(levels) <= 0.85


def test_intervals_for_the_mean_cover():
    levels = accuracy.Studies(SimulatedWorld(games=60, seed=1), 6, 10, 50, Rule.MEAN).levels()
    assert levels[:, 3].mean() >= 0.9


def test_estimates_from_some_real_runs_foretell_the_rest(human_data):
    games, chance = list(accuracy.real_games(human_data)), np.random.RandomState(1)
    levels = np.vstack([accuracy.subsample(games, chance) for _ in range(60)])
    # Sixty subsamples give the ratio to within 0.02. The benchmark draws enough to hold it to 0.85.
    assert accuracy.error_ratio(levels) < 0.87


def test_simulated_play_is_like_real_play(human_data):
    world = SimulatedWorld(games=300)
    ours = accuracy.Likeness.of(game.play(world.chance.normal(size=12)) for game in world.games)
    real = accuracy.Likeness.of(accuracy.real_games(human_data))
    assert ours.spreads == pytest.approx(real.spreads, abs=0.03)
    assert ours.skew == pytest.approx(real.skew, abs=0.12)
    assert ours.correlation == pytest.approx(real.correlation, abs=0.06)
    assert ours.completion == pytest.approx(real.completion, abs=0.02)
