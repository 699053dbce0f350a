"""Erasure: the only deletion of real data."""

from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.redaction import strike_out
from studyplatform.accounts.services import audit
from studyplatform.datasets.erasure import discard_baselines, discard_copies, unlink_from_releases
from studyplatform.datasets.exports.stored import recall_exports
from studyplatform.lab.queries import reservations_of
from studyplatform.participation import journey
from studyplatform.participation.departure import locked
from studyplatform.payments.ledger import close_accounts, lock_ledger
from studyplatform.payments.models import Payee
from studyplatform.play.services.erasure import erase_runs
from studyplatform.privacy.storage import flush_deleted_text
from studyplatform.results.services import store_baselines
from studyplatform.studies.models import Participant
from studyplatform.studies.services import design, invitations, rights


def erase(participant: Participant, *, actor: Staff | None) -> Payee | None:
    """Delete all that their study holds about them. Returns the payment record, if one remains.

    Without an `actor`, it is the participant's own doing.
    """
    payee = delete_records(participant, actor=actor, by="staff" if actor else "participant")
    store_baselines(participant.study, simulated=participant.simulated)
    flush_deleted_text()
    return payee


@transaction.atomic
def delete_records(participant: Participant, *, actor: Staff | None, by: str) -> Payee | None:
    """The part of erasure that is one transaction. A second call finds nothing to do."""
    study = participant.study
    design.locked(study)  # or a release being made could take in their runs unseen
    lock_ledger(study)
    try:
        participant = locked(participant)
    except Participant.DoesNotExist:
        return None
    # First, so that no action is stored from here on, and they earn what leaving would have.
    journey.stop(participant)
    payee = close_accounts(participant)
    run_tokens = participant.runs.values_list("token", flat=True)
    strike_out(f"study:{study}", [participant.pseudonym, *run_tokens])
    releases = [release.name for release in unlink_from_releases(participant)]
    discard_copies(participant)
    erase_runs(participant)
    _forget_roster_id(participant)
    rights.delete_participant(participant)
    discard_baselines(study, simulated=participant.simulated)
    recall_exports(study, simulated=participant.simulated)
    audit(actor, "erase", f"study:{study}", by=by, releases=releases)
    return payee


def _forget_roster_id(participant: Participant) -> None:
    """A roster and a seat's reservation hold an id, but no link to the participant."""
    invitations.forget_invitation(participant)
    reservations_of(participant.person.key_hash, participant.study).delete()
