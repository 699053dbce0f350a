from typing import Any

from studyplatform.accounts.models import AuditEntry, Staff


def audit(actor: Staff | None, verb: str, subject: str, **detail: Any) -> None:
    """Call this inside the transaction that makes the change."""
    AuditEntry.objects.create(actor=actor, verb=verb, subject=subject, detail=detail)
