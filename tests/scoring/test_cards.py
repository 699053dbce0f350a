import json

import pytest

from studyplatform.scoring.baseline_sources import BaselineSource, score_runs
from studyplatform.scoring.cards import AgentRun, ScoredCard, ScoredGame
from studyplatform.scoring.recordings import files_in
from studyplatform.scoring.scorecard_files import card_among
from studyplatform.scoring.scores import ScoreRule


def run(*completed, baselines=(10, 10)):
    counts = {"levels_completed": len(completed), "actions": sum(completed)}
    return AgentRun(game="a", completed=completed, baselines=baselines, **counts)


def card_of(*runs, **facts):
    return ScoredCard([ScoredGame(id="a", runs=runs, rule=ScoreRule.RHAE, **facts)])


def test_each_rule_has_its_own_best_run_and_the_counts_cover_every_run():
    quick, thorough = run(1), run(10, 20)
    card = card_of(quick, thorough)
    assert (card.games[0].run, card.score) == (thorough, 50)
    linear = card.under(ScoreRule.LINEAR)
    assert (linear.games[0].run, linear.score) == (quick, 95)
    assert (linear.levels_completed, linear.actions) == (2, 31)
    assert (card.first_runs().score, card.first_runs().actions) == (pytest.approx(100 / 3), 1)


def test_a_game_with_no_baselines_counts_as_0_unless_it_is_practice():
    scored = card_of(run(10, 10)).games
    for is_practice, expected in ((False, 50), (True, 100)):
        other = card_of(run(5, baselines=()), is_practice=is_practice).games
        assert ScoredCard([*scored, *other]).score == expected


def test_the_order_of_files_does_not_decide_between_runs_of_equal_score():
    runs, source = [run(2, 2), run(1, 1)], BaselineSource("", lambda run: [10, 10])
    for order in (runs, runs[::-1]):
        assert score_runs(order, ScoreRule.RHAE, source).efficiency == 10


def test_a_file_is_read_and_scored_with_no_database(tmp_path):
    played = {"levels_completed": 1, "level_actions": [20], "level_baseline_actions": [10]}
    path = tmp_path / "card.json"
    path.write_text(json.dumps({"environments": [{"id": "a", "runs": [played]}]}))
    with files_in([path]) as sources:
        file = card_among(sources)
    assert score_runs(file.runs, ScoreRule.RHAE, file.baselines).score == 25
