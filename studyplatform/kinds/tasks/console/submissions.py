"""Scores a model's submission: from a study's results, or from the catalogue."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from studyplatform.accounts.audit_log import audit
from studyplatform.catalog.models import TaskSet
from studyplatform.console.access import Scope, StaffRequest, for_designers, for_researchers
from studyplatform.files import BadFile
from studyplatform.kinds.tasks.console.forms import SubmissionForm
from studyplatform.kinds.tasks.submissions import (
    Marks,
    SubmissionComparison,
    as_document,
    first_comparison,
    mark,
    studies_of,
)
from studyplatform.results.charts.strips import Rate
from studyplatform.results.formats import percent
from studyplatform.studies.models import Study
from studyplatform.studies.queries import studies_read_by


@for_researchers
def score_in_study(request: StaffRequest, scope: Scope) -> HttpResponse:
    protocols = scope.study.protocols.filter(task_count__gt=0).order_by("-version")
    names = [protocol.spec.tasks.set for protocol in protocols]
    if not names:
        return redirect(scope.url("study_tasks"))
    name = request.GET["set"] if request.GET.get("set", "") in names else names[0]
    scoring = _Scoring(request, TaskSet.objects.get(name=name), f"study:{scope.study}")
    scoring.compare([scope.study], simulated=scope.simulated)
    return scoring.download() or scope.render(request, "results/tasks/score", scoring.context())


@for_designers
def score_on_set(request: StaffRequest, name: str) -> HttpResponse:
    task_set = get_object_or_404(TaskSet, name=name)
    scoring = _Scoring(request, task_set, f"set:{task_set}")
    studies = studies_of(task_set, studies_read_by(request.user), simulated=False)
    scoring.compare(studies)
    return scoring.download() or render(request, "console/score_on_set.html", scoring.context())


class _Scoring:
    """The form, and its marks if it was sent."""

    def __init__(self, request: StaffRequest, task_set: TaskSet, subject: str) -> None:
        is_sent = request.method == "POST"
        self._form = SubmissionForm(request.POST, request.FILES) if is_sent else SubmissionForm()
        self._task_set = task_set
        self._marks = self._mark() if self._form.is_valid() else None
        self._comparison: SubmissionComparison | None = None
        if self._marks:  # audited, since enough marks would give the answers away
            audit(request.user, "score_tasks", subject, set=task_set.name)

    def compare(self, studies: Sequence[Study], *, simulated: bool = False) -> None:
        if self._marks:
            self._comparison = first_comparison(self._marks, studies, simulated=simulated)

    def download(self) -> HttpResponse | None:
        if not self._marks or self._form.data.get("format") != "json":
            return None
        disposition = content_disposition_header(True, f"{self._task_set}-score.json")
        return JsonResponse(
            as_document(self._marks, self._comparison),
            json_dumps_params={"indent": 2},
            headers={"Content-Disposition": disposition},
        )

    def context(self) -> dict[str, Any]:
        shown = _shown(self._marks, self._comparison) if self._marks else {}
        return {"form": self._form, "task_set": self._task_set, **shown}

    def _mark(self) -> Marks | None:
        given = self._form.cleaned_data
        try:
            return mark(given["submission"], self._task_set, given["attempts"])
        except BadFile as error:
            self._form.add_error("submission", str(error))
            return None


def _shown(marks: Marks, comparison: SubmissionComparison | None) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "marks": marks,
        "solved": percent(marks.fraction_of_tasks_solved),
        "partial_credit": percent(marks.partial_credit),
        "test_outputs": percent(marks.fraction_of_test_outputs),
        "rows": [(each, None, None) for each in marks.tasks],
    }
    if comparison is None:
        return shown
    # What people find easiest comes first, so that the model's failures there stand out.
    pairs = sorted(comparison.pairs, key=lambda pair: -(pair[1].figures.solve_rate or 0))
    rows = [
        (each, task, Rate(task.figures.solve_rate, task.figures.interval)) for each, task in pairs
    ]
    compared = {each.task_id for each, _ in pairs}
    people = comparison.people
    return shown | {
        "comparison": comparison,
        "model": percent(comparison.model_fraction),
        "average": Rate(people.fraction_of_tasks_solved, people.interval),
        "within_attempts": percent(comparison.people_within_attempts),
        "only_people": sum(task.figures.solved >= 2 and not each.solved for each, task in pairs),
        "only_model": sum(each.solved and not task.figures.solved for each, task in pairs),
        "rows": rows + [row for row in shown["rows"] if row[0].task_id not in compared],
    }
