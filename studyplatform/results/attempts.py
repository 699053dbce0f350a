"""A study's ended runs of games as plain values: all that baselines rest on. No action is read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from studyplatform.catalog.kinds import Kind, all_kinds
from studyplatform.catalog.models import GameVersion
from studyplatform.play.models import EndReason, LevelResult
from studyplatform.review.selection import (
    BY_HAND,
    DEFAULT_VERDICTS,
    Exclusion,
    exclusion_of,
    with_exclusions,
)
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import ProtocolGame, Study

type GameKey = tuple[str, int]  # a game id and a seed: what is never pooled


@dataclass(frozen=True, slots=True)
class Attempt:
    run: str
    game: str
    seed: int
    levels: Sequence[LevelCount]
    exclusion: Exclusion | None = None
    faulted: bool = False
    participant_id: int | None = None


def kinds_with_baselines() -> list[str]:
    return [kind.name for kind in all_kinds() if kind.has_baselines]


def kinds_in(study: Study) -> list[Kind[Any]]:
    """Those that one of its protocols gave out, or of which it has imported a run."""
    pool = ProtocolGame.objects.filter(protocol__study=study)
    return [
        kind
        for kind in all_kinds()
        if pool.filter(game_version__kind=kind.name).exists()
        or study.runs.filter(participant=None, kind=kind.name).exists()
    ]


def attempts_in(
    study: Study,
    *,
    simulated: bool = False,
    verdicts: Collection[str] = DEFAULT_VERDICTS,
    blind_only: bool = False,
) -> list[Attempt]:
    kinds = kinds_with_baselines()
    ended = study.runs.filter(simulated=simulated, ended_at__isnull=False, kind__in=kinds)
    # Runs first: one that ends between the two queries then has levels but is not listed.
    runs = list(with_exclusions(ended).order_by("pk"))
    results = LevelResult.objects.filter(
        run__study=study, run__simulated=simulated, run__kind__in=kinds
    )
    levels = defaultdict(list)
    for row in results.order_by("run_id", "level").values_list(
        "run_id", "level", "actions", "completed", "resets", "seconds"
    ):
        levels[row[0]].append(LevelCount(*row[1:]))
    return [
        Attempt(
            run=run.token,
            game=run.game_identifier,
            seed=run.seed,
            levels=levels[run.pk],
            exclusion=exclusion_of(run, verdicts, blind_only=blind_only),
            faulted=run.end_reason == EndReason.FAULT,
            participant_id=run.participant_id,
        )
        for run in runs
    ]


def without_hand_exclusions(attempts: Iterable[Attempt]) -> list[Attempt]:
    """As if staff had used no discretion. Rules fixed in advance still apply."""
    return [
        replace(attempt, exclusion=None) if attempt.exclusion in BY_HAND else attempt
        for attempt in attempts
    ]


def level_counts_in(study: Study, attempts: Iterable[Attempt]) -> dict[GameKey, int]:
    """How many levels each of the study's games has, reached or not, where that is known."""
    pool = ProtocolGame.objects.filter(
        protocol__study=study, game_version__kind__in=kinds_with_baselines()
    )
    games = {*pool.values_list("game_version__identifier", "seed")}
    games |= {(attempt.game, attempt.seed) for attempt in attempts if not attempt.exclusion}
    installed = dict(GameVersion.objects.values_list("identifier", "level_count"))
    rows = study.imported_games.order_by("level_count")  # where files disagree, the highest holds
    stated = {(row.game_identifier, row.seed): row.level_count for row in rows}
    known = {key: installed[key[0]] for key in {*games, *stated} if key[0] in installed}
    return stated | known
