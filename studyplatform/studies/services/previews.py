"""Makes and deletes the hidden studies in which staff preview a protocol."""

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import AuditEntry, Staff
from studyplatform.accounts.services import audit
from studyplatform.studies.codes import new_token
from studyplatform.studies.drafts import working_spec
from studyplatform.studies.models import Cohort, ProtocolGame, Study
from studyplatform.studies.pool import content_mistakes
from studyplatform.studies.services.cohorts import add_cohort
from studyplatform.studies.services.protocols import freeze_protocol
from studyplatform.studies.spec.cohort import CohortSpec


@transaction.atomic
def start_preview(study: Study, *, actor: Staff) -> Cohort:
    """The way into a copy of the draft, where everyone is marked simulated."""
    spec = working_spec(study)
    if mistakes := content_mistakes(spec):
        raise ValidationError(f"There is nothing to preview yet. {mistakes[0].cause}")
    preview = Study.objects.create(
        slug=f"preview-{new_token()}", title="Preview", status=Study.Status.OPEN, preview_of=study
    )
    freeze_protocol(preview, spec, actor=actor)
    audit(actor, "start_preview", f"study:{study}")
    return add_cohort(preview, CohortSpec(name="Preview"), simulated=True, actor=actor)


@transaction.atomic
def delete_preview(preview: Study) -> None:
    """Once its runs are gone. People and browsers stay, since they did see those games."""
    if preview.preview_of_id is None:
        raise ValueError(f"{preview} is not a preview.")
    for rows in (
        preview.participants.all(),
        preview.erasures.all(),
        preview.cohorts.all(),
        ProtocolGame.objects.filter(protocol__study=preview),
        preview.protocols.all(),
        preview.consent_versions.all(),
        AuditEntry.objects.filter(subject=f"study:{preview}"),
    ):
        rows.delete()
    preview.delete()
