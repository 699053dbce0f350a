"""Computes a study's baselines from its level results. It never reads the actions."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from studyplatform.analysis.models import Baseline
from studyplatform.analysis.selection import (
    DEFAULT_VERDICTS,
    Exclusion,
    exclusion_of,
    is_fair_attempt,
    with_exclusions,
)
from studyplatform.catalog.models import GameVersion
from studyplatform.play.models import LevelResult, Run
from studyplatform.scoring.baselines import upper_median
from studyplatform.studies.models import ProtocolGame, Study

type _Level = tuple[str, int, int]  # game id, seed, level: what is never pooled


@dataclass(frozen=True)
class Figures:
    baselines: list[Baseline]  # not saved
    exclusions: dict[str, Exclusion]


def compute_figures(
    study: Study,
    *,
    simulated: bool = False,
    verdicts: Collection[str] = DEFAULT_VERDICTS,
    blind_only: bool = False,
) -> Figures:
    included: dict[int, Run] = {}
    exclusions = {}
    ended = study.runs.filter(simulated=simulated, ended_at__isnull=False)
    for run in with_exclusions(ended).order_by("pk"):
        if exclusion := exclusion_of(run, verdicts, blind_only=blind_only):
            exclusions[run.token] = exclusion
        else:
            included[run.pk] = run

    finishers: defaultdict[_Level, dict[str, int]] = defaultdict(dict)
    non_finishers: defaultdict[_Level, dict[str, int]] = defaultdict(dict)
    results = LevelResult.objects.filter(run__study=study, run__simulated=simulated)
    for run_id, level, actions, completed in results.values_list(
        "run_id", "level", "actions", "completed"
    ):
        if (counted := included.get(run_id)) and is_fair_attempt(counted, completed):
            group = finishers if completed else non_finishers
            group[counted.game_identifier, counted.seed, level][counted.token] = actions

    levels = {*finishers, *non_finishers, *_known_levels(study, included.values())}
    baselines = [
        Baseline(
            game_identifier=key[0],
            seed=key[1],
            level=key[2],
            actions=upper_median(finishers[key].values()),
            finishers=finishers[key],
            non_finishers=non_finishers[key],
        )
        for key in sorted(levels)
    ]
    return Figures(baselines, exclusions)


def _known_levels(study: Study, runs: Iterable[Run]) -> set[_Level]:
    """Every level of the study's installed games, whether or not anyone reached it."""
    pool = ProtocolGame.objects.filter(protocol__study=study)
    games = {*pool.values_list("game_version__identifier", "seed")}
    games |= {(run.game_identifier, run.seed) for run in runs}
    level_counts = dict(GameVersion.objects.values_list("identifier", "level_count"))
    return {
        (game, seed, level)
        for game, seed in games
        for level in range(1, level_counts.get(game, 0) + 1)
    }
