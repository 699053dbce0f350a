"""Stores static tasks, in named sets."""

from collections.abc import Collection, Mapping
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.catalog.models import Game, GameVersion, SetTask, TaskSet
from studyplatform.catalog.queries import task_versions
from studyplatform.engine.tasks.task import KIND, Task

BUNDLED = Path(__file__).parent / "bundled_tasks"


@transaction.atomic
def store_set(name: str, tasks: Mapping[str, Task], *, actor: Staff | None) -> TaskSet:
    """Add tasks to a set, by their ids. An id that is there already must mean the same task."""
    TaskSet.objects.get_or_create(name=name)
    task_set = TaskSet.objects.select_for_update().get(name=name)
    known = dict(task_set.tasks.values_list("task_id", "version__identifier"))
    for task_id in sorted(tasks.keys() & known.keys()):
        if tasks[task_id].identifier != known[task_id]:
            raise ValidationError(f"The set {name} has a different task under the id {task_id}.")
    new = {task_id: task for task_id, task in tasks.items() if task_id not in known}
    versions = _store_versions(new.values())
    SetTask.objects.bulk_create(
        SetTask(task_set=task_set, task_id=task_id, version=versions[task.identifier])
        for task_id, task in new.items()
    )
    if new:
        audit(actor, "add_tasks", f"set:{name}", tasks=len(new))
    return task_set


def add_tutorial() -> GameVersion:
    """The practice task. It is in no set."""
    tutorial = Task.from_source((BUNDLED / "tutorial.json").read_text(encoding="utf-8"))
    return _store_versions([tutorial])[tutorial.identifier]


def _store_versions(tasks: Collection[Task]) -> dict[str, GameVersion]:
    by_id = {task.identifier: task for task in tasks}
    names = sorted({task.name for task in tasks})
    Game.objects.bulk_create([Game(name=name) for name in names], ignore_conflicts=True)
    games = Game.objects.in_bulk(names, field_name="name")
    versions = [
        GameVersion(
            game=games[task.name],
            identifier=identifier,
            kind=KIND,
            content_hash=task.content_hash,
            source=task.source,
            title=task.name,
            fps=1,
            level_count=len(task.test),
            available_actions=[],
        )
        for identifier, task in sorted(by_id.items())
    ]
    GameVersion.objects.bulk_create(versions, ignore_conflicts=True)
    return task_versions().in_bulk(list(by_id), field_name="identifier")
