"""Plans for games: their people, hours and cost, on the page and from the command."""

import pytest
from django.core.management import CommandError

from studyplatform.results.plan_options import PlanOptions
from studyplatform.results.planner import plan_for
from studyplatform.results.services import store_baselines
from studyplatform.results.study import fresh_results
from studyplatform.review.services import exclude_run
from studyplatform.studies.models import Study
from studyplatform.studies.services import people
from tests.support import factories
from tests.support.commands import output_of
from tests.support.games import WINNING
from tests.support.results import crowd, imported_study, words_in
from tests.support.review import address

pytestmark = pytest.mark.django_db

PAY = {"currency": "GBP", "base": "9.00", "per_game": "1.00", "expected_minutes": 60}
NO_LOSS = {"leave": 0, "excluded": 0}


def plan(study, **options):
    return plan_for(fresh_results(study, simulated=False), PlanOptions(**options))


@pytest.fixture
def draft():
    """Four games of three levels, by their names, and two for each person."""
    names = [factories.game_version().game.name for _ in range(4)]
    document = {"games": {"pool": names, "per_person": 2}, "pay": PAY}
    return Study.objects.create(slug="draft", title="A draft", draft=document)


def test_a_draft_is_planned_from_its_protocol(draft):
    made = plan(draft)
    terms = made.terms
    assert (terms.pool, terms.each, terms.minutes, terms.base, terms.fee) == (4, 2, 60, 9, 33.3)
    assert terms.bonus == pytest.approx(2 * 0.88**3, abs=0.02)
    assert [len(levels) for _, levels in made.levels_by_game] == [3] * 4
    on_levels = made.margins[0].given
    assert on_levels(made.people) <= 20 < on_levels(made.people - 1)
    assert terms.warnings == []
    on_score = plan(draft, points=4)
    assert on_score.margins[1].given(on_score.people) <= 4
    assert plan(draft, points=4, agent=4).people < on_score.people


def test_the_cost_on_a_worked_example(draft):
    made = plan(draft, people=100, leave=20, bonus=2, fee=25, tax=20)
    # 80 get the base pay, and 20 do half the study for their bonuses alone.
    assert [amount for _, amount in made.costs] == ["720 GBP", "180 GBP", "225 GBP", "45 GBP"]
    assert made.figures[:3] == [
        ("People", "100"),
        ("Hours", "90"),
        ("Cost", "1,170 GBP"),
    ]
    assert (made.completing, made.fewest_runs) == (80, int(100 * 0.9 * 0.95 * 2 / 4))
    bought = [plan(draft, budget=x, leave=20, bonus=2, fee=25, tax=20).people for x in (1170, 1169)]
    assert bought == [100, 99]


def test_time_and_pay_follow_the_games_that_each_person_gets(draft):
    more = plan(draft, each=4).terms
    assert (more.minutes, more.base) == (120, 18)
    assert "4.50 GBP an hour" in plan(draft, each=4, base=9).terms.warnings[0]


def test_a_pilot_tells_how_many_leave_or_are_excluded_and_its_cohorts_the_fee():
    study = factories.specified_study(pay=PAY)
    runs = [factories.played(study, WINNING) for _ in range(5)]
    for run, outcome in zip(runs, ["stopped"] * 2 + ["completed"] * 3, strict=True):
        people.finish(run.participant, outcome)
    exclude_run(runs[-1], "Was helped", actor=factories.staff())
    terms = plan(study).terms
    assert (terms.leave, terms.excluded, terms.fee) == (100 * 4 / 25, round(100 * 2 / 23, 1), 0)
    assert plan(study, leave=50).people > plan(study).people > plan(study, **NO_LOSS).people


def test_only_the_pool_is_planned_for_and_runs_of_another_seed_are_no_pilot(draft):
    study = imported_study(crowd(40))
    assert plan(study).runs == [40]
    for games, runs in [
        (draft.draft["games"], [0] * 4),
        ({"pool": ["ab12-v1", "zz99"]}, [40, 0]),
        ({"pool": ["ab12-v1"], "seed": 1}, [0]),
    ]:
        study.draft = {"games": games}
        assert plan(study).runs == runs


def test_imported_runs_are_not_taken_for_people_who_played_every_game(human_data):
    output_of("import_runs", human_data / "runs.csv", "--study", "arc")
    study = Study.objects.get(slug="arc")
    one, three = (plan(study, each=each, margin=30, **NO_LOSS) for each in (1, 3))
    assert (len(one.runs), one.runs_so_far, max(one.runs)) == (17, 242, 54)
    # The same runs are needed however they are shared out, and each game is filled to one mark.
    assert one.people == pytest.approx(3 * three.people, rel=0.01)
    assert one.fewest_runs == (242 + one.people) // 17
    assert "so the plan supposes 3" in plan(study).terms.warnings[0]


def test_the_page_the_file_and_the_command_give_one_plan(draft, staff_client):
    page = staff_client.get(address("planner", draft), {"budget": 2000, "tax": 20})
    made, panel = page.context["plan"], page.context["panel"]
    assert "In 8 of 10 such studies, 9 of 10 levels have a 95% interval within ±" in page.text
    assert "would break their 95% coverage" in page.text
    assert 'placeholder="33.3"' in page.text
    saved = words_in(staff_client.get(panel.address).text)
    assert (made.margins[0].written(made.people) in saved, "Provisional" in saved) == (True, False)
    printed = output_of("chart", draft.slug, "plan", "--budget", "2000", "--tax", "20")
    assert panel.chart.table.markdown() in printed
    assert f"| {made.people} (this plan) |" in printed


def test_a_study_with_nothing_in_it_says_what_is_supposed(staff_client):
    study = Study.objects.create(slug="empty", title="Empty")
    for route, noun in [("planner", "games"), ("task_planner", "tasks")]:
        page = staff_client.get(address(route, study))
        assert page.context["plan"].people > 0
        assert f"No {noun} are chosen yet" in page.text
        assert "Give the base pay or the bonuses" in page.text


def test_enough_runs_need_nobody_more(staff_client):
    study = imported_study(crowd(60))
    store_baselines(study)
    page = staff_client.get(address("planner", study))
    assert (page.context["plan"].people, "The runs so far are enough" in page.text) == (0, True)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"margin": 0}, "greater than or equal to 1."),
        ({"budget": "nan"}, "Enter a number."),
        ({"leave": 100}, "less than or equal to 90."),
        ({"each": 5}, "Nobody can be given 5 of 4 games."),
        ({"margin": 20, "budget": 500}, "one thing at a time, not margin and budget."),
        ({"budget": 500, "base": 0, "bonus": 0}, "A budget needs a price"),
        ({"budget": 5, "bonus": 0, "fee": 0}, "One person costs 8.10 GBP"),
        ({"margin": 1, "each": 1}, "Even 100,000 more people would give only ±1."),
    ],
)
def test_what_cannot_be_planned_says_why(draft, staff_client, query, reason):
    assert reason in staff_client.get(address("planner", draft), query).text
    with pytest.raises(CommandError) as refusal:
        output_of("chart", draft.slug, "plan", *(f"--{name}={x}" for name, x in query.items()))
    assert reason in str(refusal.value)
