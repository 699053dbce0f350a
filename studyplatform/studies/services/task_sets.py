"""Deletes a task set that no study needs."""

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import TaskSet
from studyplatform.studies.task_pool import studies_using


@transaction.atomic
def delete_set(task_set: TaskSet, *, actor: Staff | None) -> None:
    """Its tasks stay in the catalogue, unnamed, so that exposures to them still hold."""
    if studies_using(task_set).exists():
        raise ValidationError("A study’s protocol or draft names this set, so it stays.")
    audit(actor, "delete_task_set", f"set:{task_set}")
    task_set.delete()
