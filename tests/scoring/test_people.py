import json
import math

import numpy as np
import pytest

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.resampling import DRAWS, Resampling, interval_of_mean
from studyplatform.scoring.scores import ScoreRule, cost_tokens, efficiency, game_score
from studyplatform.scoring.usage import total_usage, usage_in
from tests.support.simulated_panels import coverage


def people(*runs, rule=Rule.UPPER_MEDIAN):
    """From each participant's counts. A negative one was not completed."""
    levels = [[LevelCount(n, abs(a), a > 0) for n, a in enumerate(run, 1)] for run in runs]
    return People((HumanRun(*each) for each in enumerate(levels)), rule)


def test_efficiency_covers_completed_levels_only():
    assert efficiency([([10, 20, 99], [5, 10]), ([30, 99], [15])]) == 2
    assert efficiency([([10], [])]) is None


def test_cost_tokens_discount_input_and_the_cache():
    assert cost_tokens(1200, 600, 7) == 10 + 100 + 7


@pytest.mark.parametrize(
    ("actions", "completed", "expected"),
    [(5, True, 100), (20, True, 70), (999, True, 40), (1, False, 20)],
)
def test_non_finishers_come_last_however_few_actions_they_took(actions, completed, expected):
    crowd = people([10], [20], [30], [-2], [-500])
    assert crowd.percentile_of(LevelCount(1, actions, completed)) == expected
    assert crowd.percentile_of(LevelCount(2, actions, completed)) is None


def test_each_person_is_left_out_of_their_own_baseline():
    crowd = people([10, -3], [20, -3], [40, 7], [-5])
    scores = [each.score for each in crowd.own_scores(ScoreRule.LINEAR, 2)]
    # Against 40, 40, and a level that nobody else finished.
    assert scores == [175 / 2, 150 / 2, None, 0]


@pytest.mark.parametrize("baseline_rule", Rule)
@pytest.mark.parametrize("rule", ScoreRule)
def test_a_draw_scores_as_the_people_drawn_would(rule, baseline_rule):
    runs = [[9, 31, 50], [14, 22, -4], [11, -8], [30, 45, 64], [-3], [12, 20, -1]]
    crowd, resampling = people(*runs, rule=baseline_rule), Resampling(len(runs))
    pinned, completed = [12, 31, 64, 80], [13, 25, 90]
    scores = resampling.game_scores(rule, crowd, pinned, completed)
    for times, score in zip(resampling.times_drawn[:150], scores, strict=False):
        drawn = [run for run, each in zip(runs, times, strict=True) for _ in range(each)]
        assert len(drawn) == len(runs)
        made = [
            baseline_rule.apply(run[at] for run in drawn if len(run) > at and run[at] > 0)
            for at in range(4)
        ]
        baselines = [math.floor((new or old) + 0.5) for new, old in zip(made, pinned, strict=True)]
        assert score == pytest.approx(game_score(rule, baselines, completed))


def test_over_many_games_with_few_people_the_interval_still_holds_the_typical_score():
    typical, _ = coverage(games=24, people=5, studies=20)
    assert typical >= 0.9


@pytest.mark.parametrize(("score", "expected"), [(50, (31, 69)), (5, (0, 24)), (95, (76, 100))])
def test_the_interval_lies_around_the_score_and_within_what_can_be_scored(score, expected):
    assert interval_of_mean([np.linspace(60, 100, 41)], score) == pytest.approx(expected)


def test_the_interval_is_seeded_and_a_second_game_by_the_same_people_does_not_narrow_it():
    def interval(games):
        resampling = Resampling(20)
        crowds = [people(*([10 + 3 * n] for n in range(20))) for _ in range(games)]
        draws = [resampling.game_scores(ScoreRule.RHAE, each, [40], [80]) for each in crowds]
        assert np.shape(draws) == (games, DRAWS)
        return interval_of_mean(draws, 25)

    assert interval(1).low < 25 < interval(1).high
    assert interval(4) == pytest.approx(interval(1))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"input_tokens": 9, "cached_tokens": 4, "output_tokens": 2}, (9, 4, 2)),
        ({"usage": {"input_tokens": 9, "output_tokens": 2}}, (9, 0, 2)),
        (
            {
                "prompt_tokens": 9,
                "completion_tokens": 2,
                "prompt_tokens_details": {"cached_tokens": 4},
            },
            (9, 4, 2),
        ),
        ({"input_tokens": 5, "output_tokens": 2, "cache_read_input_tokens": 4}, (9, 4, 2)),
        ({"input_tokens": 1, "cached_tokens": 4, "output_tokens": 2}, None),
        ({"input_tokens": True, "output_tokens": 2}, None),
        ({"input_tokens": 10**400, "output_tokens": -2}, None),
        ({"usage": "many_tokens"}, None),
        (["input_tokens"], None),
        ("input_tokens", None),
    ],
)
def test_usage_is_read_from_reasoning_plain_or_as_the_toolkit_wraps_it(sent, expected):
    assert usage_in(json.dumps(sent)) == usage_in(json.dumps(json.dumps(sent))) == expected


def test_unreported_usage_is_not_zero():
    assert total_usage([None]) is None
    assert usage_in(json.dumps("[" * 100_000)) is None
