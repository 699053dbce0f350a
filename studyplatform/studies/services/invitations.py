"""Makes and revokes invitations, and forgets whom they were for."""

from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.studies.identity import identify_by_roster, identify_by_token
from studyplatform.studies.models import Cohort, Invitation, Participant, Study
from studyplatform.studies.services.locks import locked_cohort
from studyplatform.studies.spec.cohort import MAX_INVITATIONS


def count_generated(cohort: Cohort) -> int:
    return cohort.invitations.filter(from_roster=False).count()


@transaction.atomic
def generate_invitations(cohort: Cohort, count: int, *, actor: Staff | None) -> None:
    """Links that name nobody."""
    locked_cohort(cohort.pk)
    made = [Invitation() for _ in range(count)]
    for invitation in made:
        invitation.key_hash = identify_by_token(invitation.token).key_hash
    _add(cohort, made)
    audit(actor, "generate_invitations", f"study:{cohort.study}", name=cohort.name, count=count)


@transaction.atomic
def invite_roster(cohort: Cohort, roster_ids: Iterable[str], *, actor: Staff | None) -> int:
    """Invite each person who has no link yet and was not erased. Returns how many that is."""
    locked_cohort(cohort.pk)
    passed_over = {
        *cohort.invitations.filter(revoked_at=None).values_list("key_hash", flat=True),
        *cohort.study.erasures.values_list("person__key_hash", flat=True),
    }
    made = []
    for roster_id in roster_ids:
        key_hash = identify_by_roster(roster_id).key_hash
        if key_hash not in passed_over:
            passed_over.add(key_hash)
            as_given = " ".join(roster_id.split())
            made.append(Invitation(from_roster=True, external_id=as_given, key_hash=key_hash))
    _add(cohort, made)
    audit(actor, "invite_roster", f"study:{cohort.study}", name=cohort.name, count=len(made))
    return len(made)


@transaction.atomic
def revoke_invitations(cohort: Cohort, numbers: Collection[int], *, actor: Staff | None) -> int:
    """The links stop working. Anyone who has joined by one carries on in their own browser."""
    locked_cohort(cohort.pk)
    chosen = cohort.invitations.filter(number__in=numbers, revoked_at=None)
    if count := chosen.update(revoked_at=timezone.now()):
        audit(actor, "revoke_invitations", f"study:{cohort.study}", name=cohort.name, count=count)
    return count


def use_invitation(invitation: Invitation) -> None:
    Invitation.objects.filter(pk=invitation.pk, used_at=None).update(used_at=timezone.now())


def forget_invitation(participant: Participant) -> None:
    """Blank their entry on every roster of the study. Call it before deleting the participant."""
    _named_in(participant.study_id).filter(key_hash=participant.person.key_hash).update(
        external_id=""
    )


@transaction.atomic
def purge_roster_identifiers(study: Study) -> int:
    """Blank the study's rosters, unused entries too. Returns how many ids went."""
    if count := _named_in(study.pk).update(external_id=""):
        audit(None, "purge_roster_identifiers", f"study:{study}", count=count)
    return count


def _named_in(study_id: int) -> QuerySet[Invitation]:
    return Invitation.objects.filter(cohort__study_id=study_id).exclude(external_id="")


def _add(cohort: Cohort, invitations: list[Invitation]) -> None:
    last = cohort.invitations.aggregate(last=Max("number", default=0))["last"]
    if last + len(invitations) > MAX_INVITATIONS:
        raise ValidationError(
            f"A cohort holds at most {MAX_INVITATIONS:,} invitations, and this one has {last:,}. "
            "Add another cohort."
        )
    for number, invitation in enumerate(invitations, last + 1):
        invitation.cohort, invitation.number = cohort, number
    Invitation.objects.bulk_create(invitations, batch_size=1000)
