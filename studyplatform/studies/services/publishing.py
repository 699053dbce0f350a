"""Takes a draft through the checklist and makes it the protocol that newcomers get."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.studies.checklist import checklist
from studyplatform.studies.drafts import fingerprint, working_spec
from studyplatform.studies.models import Protocol, Study
from studyplatform.studies.services.design import locked, set_study_status
from studyplatform.studies.services.drafts import ChangedMeanwhile
from studyplatform.studies.services.protocols import freeze_protocol


@transaction.atomic
def publish(study: Study, *, seen: str, accepted: Collection[str], actor: Staff | None) -> Protocol:
    """Opens a draft study; any other keeps its status. `accepted` holds warnings' codes."""
    stored = locked(study)
    if stored.status == Study.Status.CLOSED:
        raise ValidationError("This study is closed, so its protocol cannot change.")
    if stored.draft is None and stored.status != Study.Status.DRAFT:
        raise ValidationError("Nothing has changed since the current version.")
    spec = working_spec(stored)
    if fingerprint(spec) != seen:
        raise ChangedMeanwhile
    findings = checklist(study, spec)
    if blockers := [finding.text for finding in findings if finding.blocks]:
        raise ValidationError(blockers)
    if any(finding.code not in accepted for finding in findings):
        raise ValidationError("Put each warning right, or tick it to go ahead anyway.")

    protocol = freeze_protocol(study, spec, actor=actor)
    study.draft = None
    study.save(update_fields=["draft"])
    if findings:
        audit(actor, "accept_warnings", f"study:{study}", warnings=[f.text for f in findings])
    if stored.status == Study.Status.DRAFT:
        set_study_status(study, Study.Status.OPEN, actor=actor)
    return protocol
