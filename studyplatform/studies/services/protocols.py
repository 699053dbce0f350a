"""Freezes protocols."""

from django.db import transaction

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.catalog.kinds import all_kinds
from studyplatform.jobs.queue import refresh_figures
from studyplatform.studies.consent_form import consent_text
from studyplatform.studies.models import ConsentVersion, Protocol, ProtocolGame, Study
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.sections import content_mistakes, with_checked_sections
from studyplatform.studies.spec.mistakes import Mistakes
from studyplatform.studies.spec.protocol import ProtocolSpec


@transaction.atomic
def freeze_protocol(study: Study, spec: ProtocolSpec, *, actor: Staff | None) -> Protocol:
    """The study's next version. Its consent is a new version only if the text differs."""
    if mistakes := content_mistakes(spec):
        raise Mistakes(mistakes)
    spec = with_checked_sections(spec).with_fitting_texts()
    pool: list[ProtocolGame] = []
    fields: dict[str, object] = {}
    for kind in all_kinds():
        pool += kind.pool(kind.settings_in(spec))
        fields |= kind.protocol_fields(kind.settings_in(spec))
    previous = current_protocol(study)
    protocol = Protocol.objects.create(
        study=study,
        version=previous.version + 1 if previous else 1,
        consent_version=_consent_version(study, consent_text(spec)),
        document=spec.model_dump(mode="json"),
        **fields,
    )
    for entry in pool:
        entry.protocol = protocol
    ProtocolGame.objects.bulk_create(pool)
    refresh_figures(study.pk)  # an amendment can lower a target, or change the seed
    audit(actor, "freeze_protocol", f"study:{study}", version=protocol.version)
    return protocol


def _consent_version(study: Study, text: str) -> ConsentVersion:
    last = study.consent_versions.order_by("version").last()
    if last and last.text == text:
        return last
    return study.consent_versions.create(version=last.version + 1 if last else 1, text=text)
