"""Which tasks each version of a study's protocol gave out, and on what terms."""

from collections import defaultdict
from dataclasses import dataclass

from studyplatform.studies.models import ProtocolGame, Study


@dataclass(frozen=True)
class Offer:
    set_name: str
    trials: int
    per_person: int
    task_ids: dict[str, str]  # by the task's identifier

    @property
    def terms(self) -> tuple[str, int]:
        """Runs are pooled only if these agree."""
        return self.set_name, self.trials


def offers_in(study: Study) -> dict[int, Offer]:
    """By the protocol's id."""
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
    return offers


def has_tasks(study: Study) -> bool:
    return study.protocols.filter(task_count__gt=0).exists()


def has_games(study: Study) -> bool:
    games = ProtocolGame.objects.filter(protocol__study=study).of_kind(tasks=False)
    return games.exists() or study.runs.filter(trials=None).exists()
