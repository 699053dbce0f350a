import json
import random
from dataclasses import replace
from itertools import permutations

import pytest

from studyplatform.scoring.baseline_sources import BaselineSource, of_panel, score_runs
from studyplatform.scoring.cards import AgentRun, NoPopulation, ScoredCard, ScoredGame
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.figures import Attempt, figures_from
from studyplatform.scoring.panels import Panel
from studyplatform.scoring.recordings import files_in
from studyplatform.scoring.scorecard_files import card_among
from studyplatform.scoring.scores import ScoreRule
from studyplatform.scoring.ties import Rivals, packed_draws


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


def panel_of(*games, seed=0):
    """Eight people who take 10 to 45 actions on each of two levels."""
    return [
        Attempt(
            f"{game}{seed}{n}",
            game,
            seed,
            [LevelCount(1, count, True), LevelCount(2, 55 - count, True)],
            person=n,
        )
        for game in games
        for n, count in enumerate(range(10, 50, 5))
    ]


def against(attempts, *runs):
    source = of_panel("", Panel(figures_from(attempts, {})))
    return score_runs(runs, ScoreRule.RHAE, source)


def test_equal_runs_give_one_population_score_in_any_order():
    runs = [run(20, 21), run(21, 20), run(22, 22)]  # all at the cap
    cards = [against(panel_of("a"), *order) for order in permutations(runs)]
    assert {card.score for card in cards} == {100}
    assert len({card.population.score for card in cards}) == 1
    assert card_of(*runs).games[0].completed == card_of(*runs[::-1]).games[0].completed


def test_a_run_is_scored_against_the_people_who_played_its_seed():
    attempts = [*panel_of("a-v1")[:3], *panel_of("a-v1", seed=7)]
    usual, named, few, unplayed = (
        against(attempts, replace(run(60, 60), seed=seed)) for seed in (None, 7, 0, 1)
    )
    assert usual.population.interval == named.population.interval != few.population.interval
    assert unplayed.why_no_population == NoPopulation.NO_FINISHER


def test_ties_are_the_pairs_whose_difference_may_be_0():
    chance, source = random.Random(0), of_panel("", Panel(figures_from(panel_of("a"), {})))
    runs = [run(chance.randint(30, 60), chance.randint(30, 60)) for _ in range(60)]
    scores = [
        score_runs([each], ScoreRule.RHAE, source).population for each in (*runs, run(), run(1, 1))
    ]
    rivals = Rivals([each.score for each in scores], [*map(packed_draws, scores)])
    tied = 0
    for place, score in enumerate(scores):
        leads = enumerate(score.interval_of_lead_over(other) for other in scores)
        expected = [other for other, (low, high) in leads if low <= 0 <= high and other != place]
        assert rivals.tied_with(place).tolist() == expected
        tied += len(expected)
    assert 100 < tied < 3000


def test_a_file_is_read_and_scored_with_no_database(tmp_path):
    played = {"levels_completed": 1, "level_actions": [20], "level_baseline_actions": [10]}
    path = tmp_path / "card.json"
    path.write_text(json.dumps({"environments": [{"id": "a", "runs": [played]}]}))
    with files_in([path]) as sources:
        file = card_among(sources)
    assert score_runs(file.runs, ScoreRule.RHAE, file.baselines).score == 25
