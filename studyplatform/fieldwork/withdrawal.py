"""Withdrawal: a participant's records leave the research, but are not yet deleted."""

from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.analysis.erasure import discard_baselines, discard_copies, recall_public_exports
from studyplatform.analysis.exports.stored import recall_exports
from studyplatform.fieldwork.departure import end_early, locked
from studyplatform.studies.models import Participant
from studyplatform.studies.services import rights


@transaction.atomic
def withdraw(participant: Participant, *, actor: Staff | None) -> None:
    """At any step, or after completing. Only the first call has an effect.

    Without an `actor`, it is the participant's own doing.
    """
    if locked(participant).withdrawn_at:
        return
    end_early(participant, Participant.Outcome.WITHDRAWN)  # if their part has not ended yet
    rights.record_withdrawal(participant)
    discard_copies(participant)
    discard_baselines(participant.study, simulated=participant.simulated)
    recall_exports(participant.study, simulated=participant.simulated)
    by = "staff" if actor else "participant"
    audit(actor, "withdraw", f"study:{participant.study}", by=by)


@transaction.atomic
def choose_release(participant: Participant, allows: bool) -> None:
    """Taking a permission back also recalls the public datasets that the server keeps."""
    had_allowed = locked(participant).allows_release
    rights.choose_release(participant, allows)
    if had_allowed and not allows:
        recall_public_exports(participant)
