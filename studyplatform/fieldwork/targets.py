"""Closes the studies that asked to close once they have their first runs."""

from django.db import transaction

from studyplatform.fieldwork.coverage import coverage_of
from studyplatform.studies.models import Study
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.services.design import set_study_status


def close_studies_at_target() -> None:
    still_open = Study.objects.filter(status=Study.Status.OPEN, preview_of=None)
    for study in filter(_is_done, still_open):
        with transaction.atomic():
            if held := still_open.select_for_update(no_key=True).filter(pk=study.pk).first():
                set_study_status(held, Study.Status.CLOSED, actor=None)


def _is_done(study: Study) -> bool:
    protocol = current_protocol(study)
    if protocol is None or not protocol.spec.games.close_at_target:
        return False
    return all(game.is_at_target for game in coverage_of(protocol, simulated=False))
