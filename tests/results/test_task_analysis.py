"""Charts of tasks, groups compared on them, and the planner."""

import random
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError
from django.urls import reverse

from studyplatform.kinds.tasks.analysis import SetContrast, SetPlan
from studyplatform.kinds.tasks.charts import TASK_CHARTS
from studyplatform.scoring.proportions import wilson_interval
from studyplatform.scoring.tasks import SetFigures, TaskAttempt, TaskFigures
from tests.support import factories
from tests.support.commands import output_of
from tests.support.task_results import solved_study


@pytest.fixture
def study(db):
    """The first person, who solved t1 and t2, is in a cohort of their own."""
    study = solved_study().study
    moved = study.cohorts.create(name="<Experts>", kind="open", idle_minutes=30)
    study.participants.filter(pk=study.participants.earliest("pk").pk).update(cohort=moved)
    return study


def rows(study, chart, *options):
    lines = output_of("chart", study.slug, chart, *options).splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("|")][2:]


def test_the_figures_behind_each_chart(study):
    assert [row for row in rows(study, "task-solve-rates") if row[1] != "0"] == [
        ["50% to under 60%", "2"]
    ]
    assert [solved for _, solved in rows(study, "task-trials")] == ["12%", "25%", "50%"]
    # The others solved a third of t1 and none of t2.
    assert rows(study, "task-groups") == [
        ["<Experts>", "2", "100%", "17%", "+83", "too few people"]
    ]
    # 63 runs less the 6 so far, at 6 runs for 4 people.
    assert ["±20 points", "21", "3", "38"] in rows(study, "task-plan")
    with pytest.raises(CommandError, match="Choose one of the sets"):
        rows(study, "task-plan", "--trials", "9")


def test_the_pages_offer_each_chart_as_a_file_with_its_own_headcount(study, client):
    client.force_login(factories.member(study, "researcher"))
    pages = [
        client.get(reverse(f"console:{route}", args=[study.slug]))
        for route in ("study_tasks", "task_comparison", "task_planner")
    ]
    panels = [*pages[0].context["panels"](), *(page.context["panel"] for page in pages[1:])]
    assert {panel.name for panel in panels} == {*TASK_CHARTS}
    for panel in panels:
        words = " ".join(ElementTree.fromstring(client.get(panel.address).content).itertext())
        assert panel.chart.title in words
        assert "Provisional: 4 of" in words
    for route in ("task_comparison", "task_planner"):
        address = reverse(f"console:{route}", args=[study.slug])
        assert "No results yet" in client.get(address, {"data": "simulated"}).text
        assert client.get(address, {"by": "x", "margin": "0", "set": "x"}).status_code == 200
    assert client.get(panels[2].address, query_params={"by": "x"}).status_code == 404


@pytest.mark.parametrize("points", [5, 10, 20, 33])
def test_the_planned_runs_are_enough_at_any_rate_and_not_one_too_many(points):
    def widest(runs):
        intervals = (wilson_interval(solved, runs) for solved in (runs / 2, *range(runs + 1)))
        return max(each.high - each.low for each in intervals)

    runs = SetPlan(points, SetFigures([])).runs_per_task
    assert widest(runs) <= 2 * points / 100 < widest(runs - 1)


def test_alike_groups_seldom_seem_to_differ_though_people_differ_widely():
    rng = random.Random(1)

    def group():
        skills = [rng.betavariate(1.5, 1) for _ in range(12)]
        return SetFigures(
            [
                TaskFigures(
                    [
                        TaskAttempt(n, 1 if rng.random() < s * ease else None)
                        for n, s in enumerate(skills)
                    ]
                )
                for ease in (0.4, 0.6, 0.7, 0.8, 0.9, 1, 1, 1)
            ]
        )

    intervals = [SetContrast(None, group(), group()).difference.interval for _ in range(500)]
    assert 0.93 <= sum(low <= 0 <= high for low, high in intervals) / 500 <= 0.99
