"""Deletes a study that never opened."""

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import Staff, StaffLink
from studyplatform.accounts.services import audit
from studyplatform.participation.previews import clear_preview
from studyplatform.studies.models import Study
from studyplatform.studies.services.design import locked


def can_delete(study: Study) -> bool:
    """A draft can hold imported runs, and releases of them."""
    held = (study.protocols, study.runs, study.releases)
    return study.status == Study.Status.DRAFT and not any(rows.exists() for rows in held)


@transaction.atomic
def delete_draft(study: Study, *, actor: Staff | None) -> None:
    """With its previews, cohorts, rosters and team. Its entries in the audit log stay."""
    study = locked(study)
    if not can_delete(study):
        raise ValidationError("Only a draft that holds no data can be deleted.")
    for preview_id in study.previews.values_list("pk", flat=True):
        clear_preview(preview_id)
    # Without its role, such a link would still make an account.
    StaffLink.objects.filter(team_invitation__study=study).revoke()
    audit(actor, "delete_study", f"study:{study}", title=study.title)
    study.cohorts.all().delete()
    study.delete()
