from django.db.models import Count, Max, QuerySet, Sum

from studyplatform.analysis.models import BaselineTable
from studyplatform.play.models import Purpose, Run, Verdict
from studyplatform.studies.models import Study

type Population = tuple[int, bool]  # a study's id, and whether its simulated runs are meant


def _inputs(runs: QuerySet[Run]) -> dict[Population, str]:
    groups = runs.filter(ended_at__isnull=False).values_list("study_id", "simulated")
    totals = groups.annotate(Count("pk"), Max("pk"), Sum("revision")).order_by()
    return {(row[0], row[1]): ":".join(map(str, row[2:])) for row in totals}


def inputs_of(study: Study, *, simulated: bool) -> str:
    """A value that changes whenever a run ends, changes or goes. Empty if none has ended."""
    return _inputs(study.runs.filter(simulated=simulated)).get((study.pk, simulated), "")


def stale_populations() -> list[Population]:
    current = _inputs(Run.objects.filter(study__isnull=False))
    tables = BaselineTable.objects.values_list("study_id", "simulated", "inputs")
    stored = {(study_id, simulated): inputs for study_id, simulated, inputs in tables}
    return [key for key in sorted({*current, *stored}) if current.get(key, "") != stored.get(key)]


def stored_table(study: Study, *, simulated: bool) -> BaselineTable | None:
    return study.baseline_tables.filter(simulated=simulated).first()


def count_first_runs_not_blind(study: Study, *, simulated: bool) -> int:
    ended = study.runs.filter(simulated=simulated, purpose=Purpose.STUDY, ended_at__isnull=False)
    return ended.filter(verdict=Verdict.FIRST, blind=False).count()
