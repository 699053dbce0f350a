from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyplatform.analysis.exports.tables import TABLES
from studyplatform.analysis.models import Baseline
from studyplatform.analysis.queries import count_first_runs_not_blind, inputs_of, stored_table
from studyplatform.analysis.selection import Exclusion
from studyplatform.analysis.services import mark_baselines_outdated
from studyplatform.catalog.models import GameVersion
from studyplatform.catalog.queries import game_versions
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.charts import Dot, LogScale
from studyplatform.fieldwork.rehearsal import is_being_simulated


@dataclass(frozen=True)
class LevelRow:
    baseline: Baseline
    finishers: list[Dot]
    non_finishers: list[Dot]
    baseline_x: float | None


@dataclass(frozen=True)
class GameCard:
    identifier: str
    seed: int
    version: GameVersion | None
    scale: LogScale
    rows: list[LevelRow]


@for_researchers
def results(request: StaffRequest, scope: Scope) -> HttpResponse:
    table = stored_table(scope.study, simulated=scope.simulated)
    inputs = inputs_of(scope.study, simulated=scope.simulated)
    baselines = list(table.baselines.all()) if table else []
    exclusions = Counter(table.exclusions.values() if table else [])
    versions = {version.identifier: version for version in game_versions()}
    by_game = groupby(baselines, key=lambda row: (row.game_identifier, row.seed))
    context = {
        "table": table,
        "is_filling": scope.simulated and is_being_simulated(scope.study),
        "joined": scope.study.participants.filter(simulated=scope.simulated).count(),
        "not_blind": count_first_runs_not_blind(scope.study, simulated=scope.simulated),
        "is_stale": inputs != (table.inputs if table else ""),
        "games": [_card(list(rows), versions.get(key[0])) for key, rows in by_game],
        "runs_counted": sum(row.n_reached for row in baselines if row.level == 1),
        "levels_with_baseline": sum(row.actions is not None for row in baselines),
        "level_count": len(baselines),
        "exclusions": [(Exclusion(code).label, runs) for code, runs in exclusions.most_common()],
        "downloads": TABLES,
    }
    return scope.render(request, "results", context)


def _card(baselines: Sequence[Baseline], version: GameVersion | None) -> GameCard:
    scale = LogScale.covering(
        count for row in baselines for count in (row.finishers | row.non_finishers).values()
    )
    rows = [
        LevelRow(
            baseline=row,
            finishers=scale.dots(row.finishers.values()),
            non_finishers=scale.dots(row.non_finishers.values()),
            baseline_x=None if row.actions is None else scale.x(row.actions),
        )
        for row in baselines
    ]
    return GameCard(baselines[0].game_identifier, baselines[0].seed, version, scale, rows)


@require_POST
@for_researchers
def recompute(request: StaffRequest, scope: Scope) -> HttpResponse:
    mark_baselines_outdated(scope.study, actor=request.user)
    messages.success(request, "The baselines will be recomputed within a few seconds.")
    return redirect(scope.url("results"))
