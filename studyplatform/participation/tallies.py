"""Counts first runs by game and position, in a time that does not grow with the study.

Others wait while a game is chosen. So only the newest runs are counted then, and a job recounts
the older ones, which seldom change.
"""

from django.db.models import Count, QuerySet

from studyplatform.participation.coverage import runs_towards_target
from studyplatform.participation.models import RunTally
from studyplatform.play.models import Run
from studyplatform.play.sweeps import sweep
from studyplatform.studies.models import Protocol, Study
from studyplatform.studies.queries import current_protocol

NEWEST_RUNS = 1000

type Row = tuple[str, int, int]  # a game's identifier, a position, and a count to add for them


def first_run_counts(protocol: Protocol, *, simulated: bool) -> list[Row]:
    runs = runs_towards_target(protocol, simulated=simulated)
    tallies = RunTally.objects.filter(study_id=protocol.study_id, seed=protocol.spec.games.seed)
    if not simulated and (older := tallies.first()):
        return [*older.counts, *_counted(runs.filter(pk__gt=older.through_run))]
    return _counted(runs)


def refresh_tallies(newest: int = NEWEST_RUNS) -> None:
    running = Study.objects.filter(status__in=[Study.Status.OPEN, Study.Status.PAUSED])
    sweep(running, lambda study: _refresh_tally(study, newest))


def _refresh_tally(study: Study, newest: int) -> None:
    run_ids = study.runs.order_by("-pk").values_list("pk", flat=True)
    through_run, protocol = run_ids[newest:].first(), current_protocol(study)
    if through_run is None or protocol is None:
        RunTally.objects.filter(study=study).delete()
        return
    older = runs_towards_target(protocol, simulated=False).filter(pk__lte=through_run)
    tally = {
        "seed": protocol.spec.games.seed,
        "through_run": through_run,
        "counts": _counted(older),
    }
    RunTally.objects.update_or_create(study=study, defaults=tally)


def _counted(runs: QuerySet[Run]) -> list[Row]:
    rows = runs.values_list("game_identifier", "position").annotate(Count("pk"))
    return [(game, position or 0, count) for game, position, count in rows]
