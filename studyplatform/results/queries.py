from hashlib import sha256

from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery, Sum

from studyplatform.catalog.models import GameVersion
from studyplatform.play.models import Run
from studyplatform.results.models import BaselineTable, ImportedGame
from studyplatform.review.selection import grounds_among, valid_first_runs
from studyplatform.studies.models import Study

type Population = tuple[int, bool]  # a study's id, and whether its simulated runs are meant


def _inputs(runs: QuerySet[Run]) -> dict[Population, str]:
    ended = runs.filter(ended_at__isnull=False)
    groups = ended.values_list("study_id", "simulated")
    totals = groups.annotate(Count("pk"), Max("pk"), Sum("revision")).order_by()
    digests = {row[:2]: sha256(repr(row[2:]).encode()) for row in totals}
    # These lie outside a run's row, so its revision does not follow them.
    for row in grounds_among(ended):
        if digest := digests.get(row[:2]):
            digest.update(repr(row[2:]).encode())
    # So does a game's number of levels, which installing it or importing a file can make known.
    level_counts = GameVersion.objects.filter(identifier=OuterRef("game_identifier"))
    imported = ended.exclude(source_id="").values_list("study_id", "simulated", "game_identifier")
    installed = imported.annotate(count=Subquery(level_counts.values("level_count"))).distinct()
    for row in installed.order_by("game_identifier"):
        if digest := digests.get(row[:2]):
            digest.update(repr(row[2:]).encode())
    stated = ImportedGame.objects.filter(study__in={study_id for study_id, _ in digests})
    for study_id, *count in stated.order_by("game_identifier", "seed", "level_count").values_list(
        "study_id", "game_identifier", "seed", "level_count"
    ):
        for simulated in (False, True):
            if digest := digests.get((study_id, simulated)):
                digest.update(repr(count).encode())
    return {population: digest.hexdigest() for population, digest in digests.items()}


def inputs_of(study: Study, *, simulated: bool) -> str:
    """A value that changes with anything that a stored table rests on. Empty at first."""
    return _inputs(study.runs.filter(simulated=simulated)).get((study.pk, simulated), "")


def stale_populations(study_id: int | None = None) -> list[Population]:
    """Of one study, or of all. It compares the runs themselves, so no write can be missed."""
    chosen = Q(study=study_id) if study_id else Q(study__isnull=False)
    current = _inputs(Run.objects.filter(chosen))
    tables = BaselineTable.objects.filter(chosen).values_list("study_id", "simulated", "inputs")
    stored = {(study, simulated): inputs for study, simulated, inputs in tables}
    return [key for key in sorted({*current, *stored}) if current.get(key, "") != stored.get(key)]


def stored_table(study: Study, *, simulated: bool) -> BaselineTable | None:
    return study.baseline_tables.filter(simulated=simulated).first()


def count_first_runs_not_blind(study: Study, *, simulated: bool) -> int:
    counted = valid_first_runs(study, simulated=simulated).filter(ended_at__isnull=False)
    return counted.filter(blind=False, trials=None).count()
