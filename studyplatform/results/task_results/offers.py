"""Which tasks each version of a study's protocol, or an imported dataset's, gave out, and how."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from studyplatform.catalog.models import Game, GameVersion
from studyplatform.engine.tasks import task
from studyplatform.results.models import ImportedTaskRun, ImportedTaskSet
from studyplatform.studies.models import ProtocolGame, Study
from studyplatform.studies.task_pool import task_ids_in


@dataclass(frozen=True)
class Offer:
    set_name: str
    trials: int
    per_person: int
    task_ids: dict[str, str]  # by the task's identifier
    never_begun: int = 0  # as an imported dataset states it

    @property
    def terms(self) -> tuple[str, int]:
        """Runs are pooled only if these agree."""
        return self.set_name, self.trials


def offers_in(study: Study) -> dict[int, Offer]:
    """By the protocol's id or, negated, by the imported set's: see `TaskRun.offer_id`."""
    pools: defaultdict[int, dict[str, str]] = defaultdict(dict)
    entries = ProtocolGame.objects.filter(protocol__study=study).of_kind(tasks=True)
    for protocol_id, identifier, task_id in entries.values_list(
        "protocol", "game_version__identifier", "task_id"
    ):
        pools[protocol_id][identifier] = task_id
    offers = {}
    for protocol in study.protocols.filter(pk__in=pools):
        tasks = protocol.spec.tasks
        offers[protocol.pk] = Offer(
            tasks.set or "", tasks.trials, protocol.tasks_per_person, pools[protocol.pk]
        )
    for each in _imported_sets(study):
        offers[-each.pk] = Offer(each.name, each.trials, 0, each.task_ids, each.never_begun)
    return offers


def task_ids_of(study: Study) -> dict[str, str]:
    """By a task's identifier, the id under which the study's pages name it."""
    imported = {key: id_ for each in _imported_sets(study) for key, id_ in each.task_ids.items()}
    return imported | task_ids_in(study)


def tasks_in_sight(study: Study | None) -> QuerySet[GameVersion]:
    """Anyone can name a task in an imported file, which must not show them one that is held out."""
    offered = ProtocolGame.objects.filter(protocol__study=study).values("game_version")
    is_open = ~Q(game__visibility=Game.Visibility.HELD_OUT)
    return GameVersion.objects.filter(is_open | Q(pk__in=offered), kind=task.KIND)


def has_tasks(study: Study) -> bool:
    return study.protocols.filter(task_count__gt=0).exists() or _imported_sets(study).exists()


def has_games(study: Study) -> bool:
    games = ProtocolGame.objects.filter(protocol__study=study).of_kind(tasks=False)
    return games.exists() or study.runs.filter(trials=None).exists()


def _imported_sets(study: Study) -> QuerySet[ImportedTaskSet]:
    """Those that still have a run."""
    sets = ImportedTaskSet.objects.filter(upload__study=study)
    return sets.filter(Exists(ImportedTaskRun.objects.filter(task_set=OuterRef("pk"))))
