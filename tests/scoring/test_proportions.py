import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studyplatform.scoring.proportions import clopper_pearson_upper


@pytest.mark.parametrize(
    ("successes", "trials", "bound"),
    [(0, 10, 0.3085), (1, 10, 0.4450), (5, 10, 0.8129), (9, 10, 0.9975), (50, 100, 0.6017)],
)
def test_it_is_the_upper_end_of_the_tabulated_two_sided_interval(successes, trials, bound):
    assert clopper_pearson_upper(successes, trials, 0.975) == pytest.approx(bound, abs=5e-5)


@pytest.mark.parametrize("trials", [1, 20, 5_000, 1_000_000])
def test_it_matches_the_closed_forms_at_both_ends(trials):
    assert clopper_pearson_upper(0, trials) == pytest.approx(1 - 0.05 ** (1 / trials))
    few = min(trials, 200)
    assert clopper_pearson_upper(few - 1, few) == pytest.approx(0.95 ** (1 / few))


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.integers(0, n - 1), st.just(n))))
def test_at_the_bound_so_few_successes_come_one_time_in_twenty(case):
    successes, trials = case
    p = clopper_pearson_upper(successes, trials)
    tail = sum(math.comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(successes + 1))
    assert tail == pytest.approx(0.05)


@pytest.mark.parametrize("trials", [0, 7])
def test_without_a_failure_nothing_is_ruled_out(trials):
    assert clopper_pearson_upper(trials, trials) == 1


@pytest.mark.parametrize("arguments", [(3, 2), (-1, 2), (0, 2, 1), (0, 2, 0)])
def test_impossible_input_is_refused(arguments):
    with pytest.raises(ValueError, match=r"impossible|between"):
        clopper_pearson_upper(*arguments)
