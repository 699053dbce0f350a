"""A model's marks beside people's results, and both as one JSON document."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count, QuerySet

from studyplatform.catalog.models import TaskSet
from studyplatform.play.models import Purpose, Run
from studyplatform.results.task_results.sets import TaskResults, results_in
from studyplatform.results.task_results.submissions import Marks, TaskMark
from studyplatform.scoring.tasks import SetFigures
from studyplatform.studies.models import Study


@dataclass(frozen=True)
class Comparison:
    """On the tasks that both the model and some person were given."""

    study: Study
    simulated: bool
    trials: int
    attempts: int
    pairs: list[tuple[TaskMark, TaskResults]]

    @cached_property
    def people(self) -> SetFigures:
        return SetFigures([task.figures for _, task in self.pairs])

    @property
    def model_fraction(self) -> float:
        return sum(mark.solved for mark, _ in self.pairs) / len(self.pairs)

    @property
    def people_within_attempts(self) -> float | None:
        """With no more trials than the model had attempts. Unknown if they had fewer."""
        return self.people.fraction_within(self.attempts) if self.attempts <= self.trials else None

    @cached_property
    def by_identifier(self) -> dict[str, TaskResults]:
        return {task.identifier: task for _, task in self.pairs}


def first_comparison(
    marks: Marks, studies: Iterable[Study], *, simulated: bool
) -> Comparison | None:
    """With the first of these studies that has a counted run of one of the tasks."""
    return next(filter(None, (_compare(marks, study, simulated) for study in studies)), None)


def _compare(marks: Marks, study: Study, simulated: bool) -> Comparison | None:
    """Tasks are matched by content, so the study may know them by other ids or in another set."""
    by_content = {mark.identifier: mark for mark in marks.tasks}
    found = []
    for results in results_in(study, simulated=simulated):
        shared = [task for task in results.tasks if task.runs and task.identifier in by_content]
        if pairs := [(by_content[task.identifier], task) for task in shared]:
            found.append(Comparison(study, simulated, results.trials, marks.attempts, pairs))
    return max(found, key=lambda each: each.people.runs, default=None)


def studies_of(task_set: TaskSet, among: QuerySet[Study], *, simulated: bool) -> list[Study]:
    """Those with ended runs of the set's tasks, from the one with the most."""
    runs = Run.objects.filter(
        study__in=among.values("pk"),
        game_identifier__in=task_set.tasks.values("version__identifier"),
        purpose=Purpose.STUDY,
        simulated=simulated,
        ended_at__isnull=False,
    )
    ranked = list(runs.values_list("study").annotate(n=Count("pk")).order_by("-n", "study"))
    studies = Study.objects.in_bulk([study_id for study_id, _ in ranked])
    return [studies[study_id] for study_id, _ in ranked]


def as_document(marks: Marks, comparison: Comparison | None) -> dict[str, Any]:
    theirs = comparison.by_identifier if comparison else {}
    return {
        "set": marks.set_name,
        "attempts": marks.attempts,
        "fraction_of_tasks_solved": marks.fraction_of_tasks_solved,
        "partial_credit_per_test_input": marks.partial_credit,
        "fraction_of_test_outputs": marks.fraction_of_test_outputs,
        "n_tasks": len(marks.tasks),
        "n_tasks_solved": marks.solved,
        "missing_tasks": marks.missing_tasks,
        "malformed": list(map(asdict, marks.malformed)),
        "unknown_tasks": marks.unknown_tasks,
        "ignored_attempts": marks.ignored_attempts,
        "people": _people(comparison) if comparison else None,
        "tasks": [
            {
                "task_id": mark.task_id,
                "solved": mark.solved,
                "test_inputs_right": mark.right,
                "people": _on_task(theirs[mark.identifier]) if mark.identifier in theirs else None,
            }
            for mark in marks.tasks
        ],
    }


def _people(comparison: Comparison) -> dict[str, Any]:
    people = comparison.people
    return {
        "study": comparison.study.slug,
        "simulated": comparison.simulated,
        "trials": comparison.trials,
        "n_people": people.people,
        "n_shared_tasks": len(comparison.pairs),
        "model_on_shared_tasks": comparison.model_fraction,
        "average_person": people.fraction_of_tasks_solved,
        "average_person_interval": people.interval,
        "average_person_within_attempts": comparison.people_within_attempts,
        "solved_by_one": people.share_solved_by(1),
        "solved_by_two": people.share_solved_by(2),
    }


def _on_task(task: TaskResults) -> dict[str, Any]:
    figures = task.figures
    return {
        "n_attempted": figures.attempted,
        "n_solved": figures.solved,
        "solve_rate": figures.solve_rate,
        "interval": figures.interval,
    }
