"""Flags and problem reports, as staff list them."""

from django.db.models import Exists, OuterRef, QuerySet

from studyplatform.play.models import ProblemReport, Run
from studyplatform.review.models import Flag


def flags_on(runs: QuerySet[Run]) -> QuerySet[Flag]:
    return Flag.objects.filter(_is_on(runs)).select_related("run__participant", "judged_by")


def reports_on(runs: QuerySet[Run]) -> QuerySet[ProblemReport]:
    reports = ProblemReport.objects.filter(_is_on(runs))
    return reports.select_related("run__participant", "settled__by")


def _is_on(runs: QuerySet[Run]) -> Exists:
    # Runs far outnumber what is noted on them, and `run__in` would read them all.
    return Exists(runs.filter(pk=OuterRef("run")))
