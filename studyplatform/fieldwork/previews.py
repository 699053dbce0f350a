"""Clears away staff previews."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from studyplatform.play.services import runs
from studyplatform.play.sweeps import sweep
from studyplatform.studies.models import Study
from studyplatform.studies.services.previews import delete_preview

KEPT_FOR = timedelta(hours=12)


def clear_old_previews() -> None:
    old = Study.objects.exclude(preview_of=None).filter(created_at__lt=timezone.now() - KEPT_FOR)
    sweep(old.values_list("pk", flat=True), clear_preview)


@transaction.atomic
def clear_preview(study_id: int) -> None:
    if preview := Study.objects.select_for_update().filter(pk=study_id).first():
        for participant in preview.participants.all():
            runs.delete_simulated_runs(participant)
        delete_preview(preview)
