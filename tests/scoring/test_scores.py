import pytest
from arc_agi.scorecard import EnvironmentScoreCalculator
from hypothesis import given
from hypothesis import strategies as st

from studyplatform.scoring.scores import ScoreRule, game_score


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("rhae", (115 + 2 * 400 / 9) / 6),
        ("rhae-100", (100 + 2 * 400 / 9) / 6),
        ("preview", (100 + 200 / 3) / 3),
        ("linear", (150 + 50) / 3),
    ],
)
def test_each_rule_on_a_quick_level_a_slow_one_and_one_not_completed(rule, expected):
    assert game_score(ScoreRule(rule), [10, 10, 10], [5, 15]) == pytest.approx(expected)


def test_quick_levels_cannot_make_up_for_one_not_completed():
    assert game_score(ScoreRule.RHAE, [10, 10, 10], [1, 1]) == 50


@given(
    st.lists(st.integers(1, 300), min_size=1, max_size=10),
    st.lists(st.integers(0, 300), max_size=10),
)
def test_rhae_equals_the_toolkit(baselines, completed):
    theirs = EnvironmentScoreCalculator()
    for index, baseline in enumerate(baselines):
        done = index < len(completed)
        theirs.add_level(index + 1, done, completed[index] if done else 7, baseline)
    assert game_score(ScoreRule.RHAE, baselines, completed) == theirs.to_score().score
