"""Closes the studies that asked to close once they have their first runs."""

from django.db import transaction

from studyplatform.participation.coverage import coverage_of
from studyplatform.play.sweeps import sweep
from studyplatform.studies.models import Study
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.services.design import locked, set_study_status


def close_studies_at_target() -> None:
    sweep(Study.objects.filter(status=Study.Status.OPEN, preview_of=None), _close_if_done)


def _close_if_done(study: Study) -> None:
    if _is_done(study):
        with transaction.atomic():
            if locked(study).status == Study.Status.OPEN:
                set_study_status(study, Study.Status.CLOSED, actor=None)


def _is_done(study: Study) -> bool:
    protocol = current_protocol(study)
    if protocol is None:
        return False
    games, tasks = protocol.spec.games, protocol.spec.tasks
    if not ((games.pool and games.close_at_target) or (tasks.set and tasks.close_at_target)):
        return False
    return all(each.is_at_target for each in coverage_of(protocol, simulated=False) if each.target)
