"""How many valid first runs each game has."""

from dataclasses import dataclass

from django.db.models import Count, Q

from studyplatform.analysis.selection import valid_first_runs
from studyplatform.studies.models import Protocol


@dataclass(frozen=True)
class Coverage:
    game_identifier: str
    valid: int
    in_progress: int
    target: int | None


def coverage_of(protocol: Protocol, *, simulated: bool) -> list[Coverage]:
    games = protocol.spec.games
    runs = valid_first_runs(protocol.study, simulated=simulated).filter(seed=games.seed)
    rows = runs.values_list("game_identifier").annotate(
        valid=Count("pk", filter=Q(ended_at__isnull=False)),
        in_progress=Count("pk", filter=Q(ended_at=None)),
    )
    counts = {game: (valid, in_progress) for game, valid, in_progress in rows}
    return [
        Coverage(game, *counts.get(game, (0, 0)), games.target_first_runs) for game in games.pool
    ]
