"""The pages that compare groups on a set of tasks, and plan how many people it needs."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.results.page import ResultsPage
from studyplatform.kinds.tasks.analysis import ChosenSet, SetPlan, compare_groups
from studyplatform.kinds.tasks.charts import groups_chart, plan_chart
from studyplatform.kinds.tasks.console.results import chosen_set
from studyplatform.kinds.tasks.results import results_in
from studyplatform.results.comparison import BY_COHORT, ways_to_group
from studyplatform.results.planner import WIDEST_MARGIN
from studyplatform.results.study import NotInResults


@for_researchers
def comparison(request: StaffRequest, scope: Scope) -> HttpResponse:
    def compared(page: ResultsPage, chosen: ChosenSet) -> dict[str, Any]:
        ways = ways_to_group(scope.study, whole_people=True)
        if "by" not in request.GET:
            dividing = (by for by in ways if len(chosen.grouping(by).groups) > 1)
            page.choose(by=next(dividing, BY_COHORT))
        try:
            grouping = chosen.grouping(page.choices.by)
            # A reference that was chosen for another set or grouping gives way to the default.
            is_known = any(group.key == page.choices.reference for group in grouping.groups)
            groups = compare_groups(chosen.results, grouping, page.choices.reference * is_known)
        except NotInResults as reason:
            return {"ways": ways, "why_not": reason}
        page.choose(reference=groups.reference.key)
        panel = page.panel("task-groups", groups_chart(chosen.results, groups))
        return {"ways": ways, "grouping": grouping, "panel": panel}

    return _render(request, scope, "comparison", compared)


@for_researchers
def planner(request: StaffRequest, scope: Scope) -> HttpResponse:
    def planned(page: ResultsPage, chosen: ChosenSet) -> dict[str, Any]:
        margin = page.choices.margin
        return {
            "plan": SetPlan(margin, chosen.results.figures),
            "panel": page.panel("task-plan", plan_chart(chosen.results, margin)),
            "widest_margin": WIDEST_MARGIN,
        }

    return _render(request, scope, "planner", planned)


def _render(
    request: StaffRequest,
    scope: Scope,
    template: str,
    figures: Callable[[ResultsPage, ChosenSet], dict[str, Any]],
) -> HttpResponse:
    page = ResultsPage(request, scope)
    context: dict[str, Any] = {"results": None}
    if sets := [e for e in results_in(scope.study, simulated=scope.simulated) if e.figures.runs]:
        chosen = ChosenSet(scope.study, chosen_set(request, sets))
        page.choose(set=chosen.results.name, trials=chosen.results.trials)
        context = {"sets": sets, "results": chosen.results, "headcount": chosen.headcount}
        context |= figures(page, chosen)
    return page.render(f"tasks/{template}", context)
