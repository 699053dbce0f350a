"""How many valid first runs each game has."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, F, Q, QuerySet

from studyplatform.analysis.selection import valid_first_runs
from studyplatform.play.models import EndReason, Run
from studyplatform.studies.models import Participant, Protocol

# Someone who walks away is usually overtaken by the time limit before anyone gives up on them.
_WALKED_AWAY = Q(end_reason=EndReason.TIME_LIMIT) & (
    Q(connected_at__isnull=False, connected_at__lt=F("deadline") - timedelta(minutes=1))
    | Q(played_before=None, participant__outcome=Participant.Outcome.TIMED_OUT)
)
_CUT_SHORT = Q(end_reason__in=[EndReason.ABANDONED, EndReason.STOPPED, EndReason.FAULT])


@dataclass(frozen=True)
class Coverage:
    game_identifier: str
    valid: int
    in_progress: int
    target: int | None

    @property
    def is_at_target(self) -> bool:
        return self.target is not None and self.valid >= self.target


def runs_towards_target(protocol: Protocol, *, simulated: bool) -> QuerySet[Run]:
    """Valid first runs that were played out or still may be, under any version of the protocol.

    A run that was cut short keeps its completed levels in a baseline, but fills no target.
    """
    runs = valid_first_runs(protocol.study, simulated=simulated)
    return runs.filter(seed=protocol.spec.games.seed).exclude(_CUT_SHORT | _WALKED_AWAY)


def coverage_of(protocol: Protocol, *, simulated: bool) -> list[Coverage]:
    games = protocol.spec.games
    runs = runs_towards_target(protocol, simulated=simulated)
    rows = runs.values_list("game_identifier").annotate(
        valid=Count("pk", filter=Q(ended_at__isnull=False)),
        in_progress=Count("pk", filter=Q(ended_at=None)),
    )
    counts = {game: (valid, in_progress) for game, valid, in_progress in rows}
    return [
        Coverage(game, *counts.get(game, (0, 0)), games.target_first_runs) for game in games.pool
    ]
