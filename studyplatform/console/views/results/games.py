from dataclasses import replace

from django.http import Http404, HttpResponse

from studyplatform.analysis.charts import cells
from studyplatform.analysis.charts.signature import signature_chart
from studyplatform.analysis.results.formats import clock, count, percent, span
from studyplatform.analysis.results.study import NotInResults
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.views.results.reading import Reading
from studyplatform.scoring.baselines import Rule


@for_researchers
def game_results(request: StaffRequest, scope: Scope, identifier: str) -> HttpResponse:
    reading = Reading(request, scope)
    try:
        game = reading.choose_game(identifier)
    except NotInResults as reason:
        return reading.missing(reason)
    links = {run: scope.url("run", run) for run in game.runs}
    signature = signature_chart(game, log=reading.choices.log, links=links)
    context = {
        "game": game,
        "solve_rate": percent(game.figures.solve_rate),
        "solve_interval": span(game.figures.solve_interval, percent),
        "signature": reading.panel("signature", signature),
        "runs": [(path, links[path.run]) for path in game.paths],
        "panels": [reading.panel(name) for name in ("distribution", "drop-out", "exploration")],
    }
    return reading.render("game", context)


@for_researchers
def level_results(
    request: StaffRequest, scope: Scope, identifier: str, number: int
) -> HttpResponse:
    reading = Reading(request, scope)
    try:
        game = reading.choose_game(identifier)
    except NotInResults as reason:
        return reading.missing(reason)
    if not 1 <= number <= len(game.levels):
        raise Http404
    reading.choose(level=number)
    level = game.levels[number - 1]
    figures = level.figures
    attempts = sorted((level.finishers | level.non_finishers).items(), key=lambda run: run[1])
    context = {
        "game": game,
        "level": level,
        "written": {
            "baseline": cells.baseline(figures),
            "interval": cells.median_interval(figures),
            "km_median": cells.km_median(figures),
            "quartiles": cells.quartiles(figures),
            "rate": percent(figures.completion_rate),
            "rate_interval": span(figures.completion_interval, percent),
            "time": clock(figures.median_seconds),
            "resets": count(figures.median_resets),
            "execution": count(figures.execution),
            "exploration": count(figures.exploration),
        },
        "by_rule": [(rule, cells.baseline(replace(figures, rule=rule))) for rule in Rule],
        "panels": [reading.panel(name) for name in ("histogram", "survival")],
        "runs": [(run, n, run in level.finishers, scope.url("run", run)) for run, n in attempts],
    }
    return reading.render("level", context)
