from typing import Any

from django.http import HttpResponse

from studyplatform.analysis.charts.comparison import (
    actions_by_group_chart,
    completion_by_group_chart,
)
from studyplatform.analysis.charts.flow import flow_chart
from studyplatform.analysis.charts.study import plan_chart
from studyplatform.analysis.flow import flow_of
from studyplatform.analysis.results.comparison import compare
from studyplatform.analysis.results.games import GameResults
from studyplatform.analysis.results.groups import default_grouping, grouping_of, ways_to_group
from studyplatform.analysis.results.plan import WIDEST_MARGIN, plan_for
from studyplatform.analysis.results.study import NotInResults
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.views.results.reading import Reading


@for_researchers
def comparison(request: StaffRequest, scope: Scope) -> HttpResponse:
    reading = Reading(request, scope)
    games, ways = reading.results.games, ways_to_group(scope.study)
    if not games:
        return reading.render("comparison", {})
    try:
        game = reading.choose_game(reading.choices.game or games[0].identifier)
    except NotInResults as reason:
        return reading.missing(reason)
    if "by" not in request.GET:
        reading.choose(by=default_grouping(reading.results, game))
    return reading.render("comparison", {"game": game, "ways": ways, **_compared(reading, game)})


def _compared(reading: Reading, game: GameResults) -> dict[str, Any]:
    try:
        grouping = grouping_of(reading.results, reading.choices.by)
        # A reference that was chosen for another game or grouping gives way to the default.
        known = {group.key for group in grouping.that_played(game)}
        reference = reading.choices.reference
        compared = compare(game, grouping, reference if reference in known else "")
    except NotInResults as reason:
        return {"why_not": reason}
    reading.choose(reference=compared.reference.key)
    panels = [
        reading.panel("group-actions", actions_by_group_chart(compared)),
        reading.panel("group-completion", completion_by_group_chart(compared)),
    ]
    return {"grouping": grouping, "comparison": compared, "panels": panels}


@for_researchers
def planner(request: StaffRequest, scope: Scope) -> HttpResponse:
    reading = Reading(request, scope)
    plan = plan_for(reading.results, reading.choices.margin)
    context = {
        "plan": plan,
        "panel": reading.panel("plan", plan_chart(plan)),
        "widest_margin": WIDEST_MARGIN,
        "has_protocol": scope.study.protocols.exists(),
    }
    return reading.render("planner", context)


@for_researchers
def flow(request: StaffRequest, scope: Scope) -> HttpResponse:
    reading = Reading(request, scope)
    counted = flow_of(scope.study, simulated=scope.simulated)
    context = {"flow": counted, "panel": reading.panel("flow", flow_chart(counted))}
    return reading.render("flow", context)
