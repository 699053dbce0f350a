from hashlib import sha256

from django.db.models import Count, Exists, Max, OuterRef, QuerySet, Sum

from studyplatform.analysis.models import BaselineTable, Flag
from studyplatform.analysis.selection import grounds_among, valid_first_runs
from studyplatform.play.models import ProblemReport, Run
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
    return {population: digest.hexdigest() for population, digest in digests.items()}


def inputs_of(study: Study, *, simulated: bool) -> str:
    """A value that changes whenever a run ends, changes, is excluded or goes. Empty at first."""
    return _inputs(study.runs.filter(simulated=simulated)).get((study.pk, simulated), "")


def stale_populations() -> list[Population]:
    current = _inputs(Run.objects.filter(study__isnull=False))
    tables = BaselineTable.objects.values_list("study_id", "simulated", "inputs")
    stored = {(study_id, simulated): inputs for study_id, simulated, inputs in tables}
    return [key for key in sorted({*current, *stored}) if current.get(key, "") != stored.get(key)]


def stored_table(study: Study, *, simulated: bool) -> BaselineTable | None:
    return study.baseline_tables.filter(simulated=simulated).first()


def count_first_runs_not_blind(study: Study, *, simulated: bool) -> int:
    counted = valid_first_runs(study, simulated=simulated).filter(ended_at__isnull=False)
    return counted.filter(blind=False, trials=None).count()


def flags_on(runs: QuerySet[Run]) -> QuerySet[Flag]:
    return Flag.objects.filter(_is_on(runs)).select_related("run__participant", "judged_by")


def reports_on(runs: QuerySet[Run]) -> QuerySet[ProblemReport]:
    reports = ProblemReport.objects.filter(_is_on(runs))
    return reports.select_related("run__participant", "settled__by")


def _is_on(runs: QuerySet[Run]) -> Exists:
    # Runs far outnumber what is noted on them, and `run__in` would read them all.
    return Exists(runs.filter(pk=OuterRef("run")))
