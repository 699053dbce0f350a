import csv
import itertools
import json
import random

import girth
import numpy as np
import pytest
from scipy import stats

from studyplatform.files.columns import as_records
from studyplatform.scoring import ability_fit, placement
from studyplatform.scoring.abilities import (
    Advice,
    Played,
    Response,
    Scale,
    played_game,
    played_task,
)
from studyplatform.scoring.ability_fit import fit
from studyplatform.scoring.ability_tables import ABILITY_COLUMNS, DIFFICULTY_COLUMNS
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.placement import place
from tests.support.simulated_abilities import KnownStudy


def holds(figure, truth):
    return figure.low <= truth <= figure.high


def levels_of(scale):
    return [item for item in scale.items if item.level]


@pytest.fixture(scope="module")
def known():
    study = KnownStudy(people=200, games=4, learning=0.1)
    return study, fit(study.runs())


def test_known_parameters_are_recovered(known):
    study, scale = known
    found = [(x.difficulty, x.discrimination) for x in scale.items]
    truths = map(study.truth, scale.items)
    assert np.mean(list(map(holds, itertools.chain(*found), itertools.chain(*truths)))) > 0.88
    abilities = [each.ability for each in scale.abilities]
    assert 0.9 < np.mean(list(map(holds, abilities, study.ability))) < 0.99
    correlation = np.corrcoef([each.value for each in abilities], study.ability)[0, 1]
    assert scale.reliability == pytest.approx(correlation**2, abs=0.08)
    assert scale.spread == pytest.approx(0.7**0.5, abs=0.08)
    assert scale.position_effect.low > 0
    assert holds(scale.position_effect, 0.1)
    assert all(item.fits for item in levels_of(scale))
    assert scale.limits == ()


def test_a_scale_survives_json_and_fills_its_tables(known):
    _, scale = known
    assert Scale.model_validate(json.loads(json.dumps(scale.model_dump(mode="json")))) == scale
    game, level, *_ = as_records(DIFFICULTY_COLUMNS, scale.items)
    assert (game["kind"], game["n_attempted"], game["typical_actions"]) == ("game", 200, None)
    assert level["item"] == "g000 level 1"
    assert as_records(ABILITY_COLUMNS, scale.abilities)[0]["participant"] == "p00000"


def test_neither_order_nor_names_matter():
    runs = KnownStudy(people=12, games=2).runs() + KnownStudy(people=12, tasks=4).runs()
    scale = fit(runs)
    random.Random(0).shuffle(runs)
    assert fit(runs) == scale
    assert fit(run._replace(person=run.person[::-1]) for run in runs).items == scale.items


def test_solving_agrees_with_girth():
    runs = KnownStudy(people=1500, tasks=8).runs()
    table = np.zeros((8, 1500), int)
    for run in runs:
        table[int(run.responses[0].item[1:]), int(run.person[1:])] = run.responses[0].solved
    theirs, items = girth.twopl_mml(table), fit(runs).items
    assert [x.difficulty.value for x in items] == pytest.approx(theirs["Difficulty"], abs=0.12)
    ours = [x.discrimination.value for x in items]
    assert ours == pytest.approx(theirs["Discrimination"], abs=0.12)


def test_typical_actions_agree_with_scipys_censored_fit():
    runs = KnownStudy(people=800, games=1, patience=True).runs()
    _, solved, actions = np.array([run.responses[0] for run in runs]).T
    logs = stats.CensoredData.right_censored(np.log(actions), solved == 0)
    typical = levels_of(fit(runs))[0].typical_actions.value
    assert np.log(typical) == pytest.approx(stats.norm.fit(logs)[0], abs=0.005)
    assert np.log(typical) > np.log(actions[solved == 1]).mean() + 0.03


def test_a_give_up_tells_of_ability_once_and_no_actions_tell_nothing():
    runs = KnownStudy(people=30, games=1).runs()
    before = levels_of(fit(runs))[0].typical_actions.value
    at_once, late = (
        fit([*runs, Played("z", "g000", [Response(1, False, n)], 1)]) for n in (0, 900)
    )
    assert at_once.abilities == late.abilities
    assert levels_of(at_once)[0].typical_actions.value == pytest.approx(before, rel=0.02)
    assert levels_of(late)[0].typical_actions.value > 1.05 * before


def test_leaving_after_a_failure_is_not_taken_for_tiring():
    assert holds(fit(KnownStudy(people=300, games=4, weak_leave=True).runs()).position_effect, 0)


def test_a_fault_is_no_failure():
    levels = [LevelCount(1, 9, True), LevelCount(2, 4, False)]
    assert played_game("a", "g", levels, cut_short=True).responses == [(1, True, 9)]
    assert len(played_game("a", "g", levels).responses) == 2


@pytest.mark.parametrize("solved", [True, False])
@pytest.mark.parametrize("actions", [0, 7])
def test_what_everyone_or_nobody_solved_has_finite_figures(solved, actions):
    scale = fit(Played(name, "g", [Response(1, solved, actions)], 1) for name in "abc")
    json.dumps(scale.model_dump(), allow_nan=False)
    assert (scale.items[1].difficulty.value < 0) == solved
    assert (scale.items[1].typical_actions is not None) == bool(solved and actions)
    assert scale.items[1].advice == ()
    assert ability_fit.ONE_ATTEMPT in scale.limits


def test_it_says_what_cannot_be_estimated():
    runs = KnownStudy(people=10, games=2).runs()
    assert fit([]) is None
    assert fit(runs[:2]) is None
    unnamed = fit(run._replace(person=None) for run in runs)
    assert (len(unnamed.abilities), unnamed.limits) == (20, (ability_fit.NO_NAMES,))
    assert fit(run._replace(position=None) for run in runs).limits == (ability_fit.NO_ORDER,)
    fixed = fit(run._replace(position=int(run.group[1:]) + 1) for run in runs + runs[:1])
    assert fixed.limits == (ability_fit.SAME_ORDER, ability_fit.REPEATS)
    assert fixed.position_effect is fixed.warm_up is None


def test_advice_names_the_faulty_levels_only():
    study = KnownStudy(people=1500, games=1)
    study.intercept[0], study.slope[0] = [6, 1.5, 1, 3, 2, -3], [1, 0, 1, 1, 1, 1]
    study.saving[0] = [0.3, 0, 0.3, 0.3, 0.3, 0.3]
    assert [item.advice for item in levels_of(fit(study.runs()))] == [
        (Advice.TOO_EASY,),
        (Advice.UNINFORMATIVE,),
        (Advice.OUT_OF_ORDER,),
        (),
        (),
        (Advice.TOO_HARD,),
    ]


def test_the_checks_show_a_wrong_model():
    study = KnownStudy(people=500, tasks=15)
    study.slope[0] = -1.5
    runs = study.runs()
    assert [item.task for item in fit(runs).items if not item.fits] == ["t000"]

    chance = np.random.RandomState(0)
    skewed = [
        run._replace(
            responses=[
                x._replace(actions=int(10 * np.exp(chance.exponential()))) for x in run.responses
            ]
        )
        for run in KnownStudy(people=150, games=1).runs()
    ]
    assert sum(not each.agrees for each in fit(skewed).actions_check) >= 3


def test_agents_are_placed_where_they_are(known):
    study, scale = known
    truths = np.linspace(-1.5, 1.5, 30)
    placed = [place(scale, study.play(None, each)) for each in truths]
    assert sum(holds(x.ability, truth) for x, truth in zip(placed, truths, strict=True)) >= 26
    assert sum(each.unlike_people for each in placed) <= 2
    assert placed[0].percentile.value < 25 < 75 < placed[-1].percentile.value
    assert place(scale, [played_task(None, "other", "t", True)]) is None


def test_agents_unlike_people_are_said_to_be(known):
    _, scale = known

    def agent(solved, levels):
        responses = [Response(level, solved, 5000) for level in range(1, levels + 1)]
        return place(scale, [Played(None, f"g00{n}", responses, None) for n in range(4)])

    plodder, hopeless = agent(True, 6), agent(False, 1)
    assert plodder.unlike_people
    assert plodder.beyond_people
    assert hopeless.ability.low == -placement.END
    assert hopeless.ability.high > -4
    assert hopeless.cautions == (placement.BEYOND, placement.UPPER_BOUND)


@pytest.mark.slow
def test_the_real_runs_make_sense(human_data):
    with (human_data / "runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    scale = fit(
        Played(
            None,
            game,
            [Response(int(x["level"]), x["completed"] == "true", int(x["actions"])) for x in own],
            None,
        )
        for (_, game), own in itertools.groupby(rows, lambda x: (x["run"], x["game"]))
    )
    games = [item for item in scale.items if item.kind == "game"]
    rates = [game.solved / game.attempts for game in games]
    assert stats.spearmanr(rates, [game.difficulty.value for game in games])[0] < -0.9
    assert (len(games), len(scale.abilities)) == (17, 242)
    assert 0.45 < scale.reliability < 0.7
    assert not scale.actions_check[0].agrees  # real counts have a floor, which log-normal ones lack
