"""How long a protocol lets someone play."""

import math

from studyplatform.studies.spec.protocol import ProtocolSpec
from studyplatform.studies.task_pool import chosen_tasks


def minutes_allowed(spec: ProtocolSpec) -> tuple[int, bool]:
    """One person's time limits added up, and whether every game and task has a hard one.

    A soft limit stands in where there is no hard one. Practice has no limit, and is left out.
    """
    games, tasks = spec.games, spec.tasks
    blocks = [
        (games, games.per_person or len(games.pool) if games.pool else 0),
        (tasks, tasks.per_person or len(chosen_tasks(tasks)) if tasks.set else 0),
    ]
    total = sum(count * (block.hard_minutes or block.soft_minutes or 0) for block, count in blocks)
    is_capped = total > 0 and all(block.hard_minutes for block, count in blocks if count)
    return math.ceil(round(total, 6)), is_capped
