"""How far a study has come."""

from dataclasses import dataclass

from django.db.models import Count, IntegerField, Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from studyplatform.play.models import Purpose, Run
from studyplatform.studies.models import Participant, Study


@dataclass(frozen=True)
class Progress:
    joined: int
    unfinished: int
    completed: int
    stopped: int  # with any other outcome, or withdrawn since
    runs: int


def progress_of(study: Study, *, simulated: bool) -> Progress:
    counts = study.participants.filter(simulated=simulated).aggregate(
        joined=Count("pk"),
        unfinished=Count("pk", filter=Q(finished_at=None)),
        completed=Count("pk", filter=Q(outcome=Participant.Outcome.COMPLETED, withdrawn_at=None)),
        stopped=Count(
            "pk",
            filter=~Q(outcome__in=["", Participant.Outcome.COMPLETED])
            | Q(withdrawn_at__isnull=False),
        ),
    )
    runs = study.runs.filter(simulated=simulated, purpose=Purpose.STUDY)
    return Progress(**counts, runs=runs.count())


def with_totals(studies: QuerySet[Study]) -> QuerySet[Study]:
    return studies.annotate(
        participant_count=_per_study(Participant.objects.filter(simulated=False)),
        simulated_count=_per_study(Participant.objects.filter(simulated=True)),
        run_count=_per_study(Run.objects.filter(simulated=False, purpose=Purpose.STUDY)),
    )


def _per_study[Row: Model](rows: QuerySet[Row]) -> Coalesce:
    # A subquery each: joining two tables to count them would multiply their rows.
    counted = rows.filter(study=OuterRef("pk")).values("study").annotate(total=Count("pk"))
    return Coalesce(Subquery(counted.values("total"), output_field=IntegerField()), 0)
