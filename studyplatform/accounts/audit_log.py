"""Writes the audit log. The only change ever made to it strikes out an erased person's names."""

import json
import re
from collections.abc import Collection
from typing import Any

from django.db.models import Q

from studyplatform.accounts.models import AuditEntry, Staff


def audit(actor: Staff | None, verb: str, subject: str, **detail: Any) -> None:
    """Call this inside the transaction that makes the change."""
    AuditEntry.objects.create(actor=actor, verb=verb, subject=subject, detail=detail)


STRUCK_OUT = "(erased)"


def strike_out(subject: str, names: Collection[str]) -> None:
    """Who did what, and when, stays. `names` are random codes, which JSON writes as they are."""
    mentions = Q()
    for name in names:
        mentions |= Q(detail__icontains=name)
    any_name = re.compile("|".join(map(re.escape, names)))
    for entry in AuditEntry.objects.filter(mentions, subject=subject):
        entry.detail = json.loads(any_name.sub(STRUCK_OUT, json.dumps(entry.detail)))
        entry.save(update_fields=["detail"])
