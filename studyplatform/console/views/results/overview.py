from collections import Counter
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyplatform.analysis.charts import cells
from studyplatform.analysis.charts.table import Cell
from studyplatform.analysis.exports.tables import COMMON_TABLES
from studyplatform.analysis.models import Baseline
from studyplatform.analysis.queries import count_first_runs_not_blind
from studyplatform.analysis.results.games import GameResults
from studyplatform.analysis.selection import Exclusion
from studyplatform.analysis.services import mark_baselines_outdated
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.charts import Dot, LogScale
from studyplatform.console.game_sight import games_shown_to
from studyplatform.console.views.results.reading import Reading
from studyplatform.fieldwork.rehearsal import is_being_simulated


@dataclass(frozen=True)
class LevelRow:
    level: Baseline
    baseline: Cell
    interval: Cell
    km_median: Cell
    finishers: list[Dot]
    non_finishers: list[Dot]
    baseline_x: float | None
    interval_x: list[float]


@dataclass(frozen=True)
class GameCard:
    game: GameResults
    has_picture: bool
    scale: LogScale
    rows: list[LevelRow]


@for_researchers
def overview(request: StaffRequest, scope: Scope) -> HttpResponse:
    if scope.has_only_tasks:
        return redirect(scope.url("study_tasks"))
    reading = Reading(request, scope)
    results = reading.results
    exclusions = Counter(results.table.exclusions.values() if results.table else [])
    pictured = set(games_shown_to(request.user).values_list("identifier", flat=True))
    context = {
        "is_filling": scope.simulated and is_being_simulated(scope.study),
        "joined": scope.study.participants.filter(simulated=scope.simulated).count(),
        "not_blind": count_first_runs_not_blind(scope.study, simulated=scope.simulated),
        "solve_rates": reading.panel("solve-rates"),
        "cards": [_card(game, game.identifier in pictured) for game in results.games],
        "beaten_by_two": sum(bool(game.figures.beaten_by_two) for game in results.games),
        "games_with_solve_rate": sum(bool(game.figures.levels) for game in results.games),
        "levels_with_baseline": sum(level.actions is not None for level in results.levels),
        "levels_with_interval": sum(bool(level.figures.interval) for level in results.levels),
        "exclusions": [(Exclusion(code), runs) for code, runs in exclusions.most_common()],
        "downloads": COMMON_TABLES,
    }
    return reading.render("overview", context)


def _card(game: GameResults, has_picture: bool) -> GameCard:
    scale = LogScale.covering(
        count for row in game.levels for count in (row.finishers | row.non_finishers).values()
    )
    rows = [
        LevelRow(
            level=row,
            baseline=cells.baseline(row.figures),
            interval=cells.median_interval(row.figures),
            km_median=cells.km_median(row.figures),
            finishers=scale.dots(row.finishers.values()),
            non_finishers=scale.dots(row.non_finishers.values()),
            baseline_x=None if row.actions is None else scale.x(row.actions),
            interval_x=[scale.x(end) for end in row.figures.interval or ()],
        )
        for row in game.levels
    ]
    return GameCard(game, has_picture, scale, rows)


@require_POST
@for_researchers
def recompute(request: StaffRequest, scope: Scope) -> HttpResponse:
    mark_baselines_outdated(scope.study, actor=request.user)
    messages.success(request, "The baselines will be recomputed within a few seconds.")
    return redirect(scope.url("results"))
