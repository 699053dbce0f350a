"""The server's side of a simulation: the way in for simulated players, and clearing up."""

from collections import Counter, defaultdict
from datetime import datetime

import numpy as np
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from filelock import FileLock, Timeout

from studyplatform.accounts.audit_log import audit
from studyplatform.bots.simulation.solver import AnswerKey
from studyplatform.datasets.erasure import discard_baselines
from studyplatform.datasets.exports.stored import forget_simulated_exports
from studyplatform.engine.frames import hash_frame, unpack_frames
from studyplatform.engine.solutions import Solution, parse_solution
from studyplatform.engine.task import KIND, Task
from studyplatform.play.models import EndReason
from studyplatform.play.services import runs
from studyplatform.play.services.imports import discard_simulated_imports
from studyplatform.studies.models import Cohort, Study
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.services import people
from studyplatform.studies.services.cohorts import add_cohort
from studyplatform.studies.spec.cohort import CohortSpec
from studyplatform.studies.spec.mistakes import checked


def simulated_cohort(study: Study, name: str = "") -> Cohort:
    """Everyone who joins through it is marked simulated. Its link is shown to nobody.

    Without a name it is the study's first simulated cohort. A missing one is made.
    """
    if current_protocol(study) is None:
        raise ValidationError(
            f"The study {study} has no protocol, so there is nothing to simulate."
        )
    cohorts = study.cohorts.filter(simulated=True).order_by("pk")
    spec = checked(CohortSpec, {"name": name or "Simulated"})
    if cohort := (cohorts.filter(name=spec.name) if name else cohorts).first():
        return cohort
    while not name and study.cohorts.filter(name=spec.name).exists():
        spec = CohortSpec(name=f"{spec.name} players")
    return add_cohort(study, spec, simulated=True, actor=None)


def solutions_by_first_frame(study: Study) -> dict[str, list[Solution]]:
    """For handing to players on this machine. The server never tells a client which game it is."""
    protocol = current_protocol(study)
    if protocol is None:
        return {}
    found = defaultdict(list)  # games may share their first level
    games = (entry.game_version for entry in protocol.pool.exclude(game_version__solution=None))
    for version in [protocol.practice_game, *games]:
        if version and version.solution:
            first_frame = hash_frame(unpack_frames(bytes(version.opening_frames))[-1])
            found[first_frame].append(parse_solution(version.solution))
    return dict(found)


def answer_keys_by_first_input(study: Study) -> dict[str, AnswerKey]:
    """Likewise for tasks, whose answers no page or socket gives."""
    protocol = current_protocol(study)
    if protocol is None:
        return {}
    sources = [
        *protocol.pool.filter(game_version__kind=KIND).values_list(
            "game_version__source", flat=True
        )
    ]
    sources += [protocol.tutorial.source] if protocol.tutorial else []
    return {
        hash_frame(np.array(task.test[0].input, np.uint8)): AnswerKey.of(task)
        for task in map(Task.from_source, sources)
    }


def simulation_lock(study: Study) -> FileLock:
    """Held while a simulation runs. Unlike a row, it cannot outlive a killed command."""
    return FileLock(settings.HOME / f"simulation-{study.pk}.lock", timeout=1)


def is_being_simulated(study: Study) -> bool:
    try:
        with simulation_lock(study).acquire(blocking=False):
            return False
    except Timeout:
        return True


def simulated_faults(study: Study, since: datetime) -> Counter[tuple[str, str]]:
    """How many simulated runs ended on each game's each fault."""
    faulted = study.runs.filter(simulated=True, end_reason=EndReason.FAULT, created_at__gte=since)
    return Counter(faulted.values_list("game_identifier", "fault"))


def end_simulated_runs(study: Study) -> None:
    """Players who dropped out are not coming back, so nobody need wait for their time limits."""
    for run_id in study.runs.filter(simulated=True, ended_at=None).values_list("pk", flat=True):
        runs.end_run(run_id, EndReason.ABANDONED)


def remove_simulated_data(study: Study) -> int:
    """Returns the number of participants removed."""
    removed = 0
    # One at a time, so that real players' commits are never held up for long.
    for participant in study.participants.filter(simulated=True):
        with transaction.atomic():
            runs.delete_simulated_runs(participant)
            people.delete_simulated_participant(participant)
        removed += 1
    discard_simulated_imports(study)
    with transaction.atomic():
        study.releases.filter(simulated=True).delete()
        discard_baselines(study, simulated=True)
        forget_simulated_exports(study)
        study.cohorts.filter(simulated=True, participants=None).delete()
        audit(None, "remove_simulated_data", f"study:{study}", participants=removed)
    return removed
