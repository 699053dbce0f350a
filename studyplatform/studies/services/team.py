"""Who works on a study, and in which role."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts import staffing
from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.links import NewLink, Purpose, make_link
from studyplatform.accounts.models import Staff, StaffLink
from studyplatform.studies.models import Cohort, Membership, Role, Study, TeamInvitation
from studyplatform.studies.queries import role_of
from studyplatform.studies.services.design import locked
from studyplatform.studies.spec.cohort import CohortKind


@transaction.atomic
def invite(
    study: Study, invitee: str, role: Role, rooms: Sequence[Cohort] = (), *, actor: Staff
) -> NewLink:
    rooms = _rooms_of(study, role, rooms)
    new = make_link(Purpose.INVITATION, invitee=invitee, made_by=actor)
    study.team_invitations.create(link=new.link, role=role).rooms.set(rooms)
    audit(actor, "invite_member", f"study:{study}", invitee=invitee, role=role, rooms=_names(rooms))
    return new


def revoke_invitation(invitation: TeamInvitation, *, actor: Staff) -> None:
    staffing.revoke_invitation(invitation.link, actor=actor, subject=f"study:{invitation.study}")


@transaction.atomic
def accept(invitation: TeamInvitation, staff: Staff) -> None:
    """Adds an account to the team. One that is still unsaved is created."""
    study, link = invitation.study, invitation.link
    locked(study)
    if staff.pk and role_of(staff, study):
        raise ValidationError("You are on this team already.")
    staffing.accept(link, staff)
    study.memberships.create(staff=staff, role=invitation.role).rooms.set(invitation.rooms.all())
    audit(staff, "join_team", f"study:{study}", role=invitation.role, invited_as=link.invitee)


@transaction.atomic
def change_role(
    membership: Membership, role: Role, rooms: Sequence[Cohort] = (), *, actor: Staff
) -> None:
    rooms = _rooms_of(membership.study, role, rooms)
    before = _current_role(membership)
    if role != Role.ADMIN:
        _step_down(membership, before)
    _revoke_spare_invitations(membership)
    membership.role = role
    membership.save(update_fields=["role"])
    membership.rooms.set(rooms)
    detail = {"before": before, "after": role, "rooms": _names(rooms)}
    audit(actor, "change_role", f"study:{membership.study}", member=str(membership.staff), **detail)


@transaction.atomic
def remove_member(membership: Membership, *, actor: Staff) -> None:
    role = _current_role(membership)
    _step_down(membership, role)
    _revoke_spare_invitations(membership)
    membership.delete()
    subject = f"study:{membership.study}"
    audit(actor, "remove_member", subject, member=str(membership.staff), role=role)


def _current_role(membership: Membership) -> Role:
    locked(membership.study)  # or two admins could remove each other at once, and leave none
    current = Membership.objects.filter(pk=membership.pk).first()
    if current is None:
        raise ValidationError(f"{membership.staff} is no longer on the team.")
    return Role(current.role)


def _step_down(membership: Membership, role: Role) -> None:
    if role != Role.ADMIN:
        return
    study, staff = membership.study, membership.staff
    admins = study.memberships.filter(role=Role.ADMIN, staff__is_active=True)
    if staff.is_active and not admins.exclude(staff=staff).exists():
        raise ValidationError(f"{staff} is the only admin. Make someone else an admin first.")
    # Otherwise a link that they kept would let them back in.
    staff.links_made.filter(team_invitation__study=study).revoke()


def _revoke_spare_invitations(membership: Membership) -> None:
    """Someone who was invited twice could otherwise come back with the other link."""
    to_team = StaffLink.objects.filter(team_invitation__study=membership.study)
    to_team.meant_for(membership.staff).revoke()


def _rooms_of(study: Study, role: Role, rooms: Sequence[Cohort]) -> Sequence[Cohort]:
    if role != Role.PROCTOR:
        return []
    if not rooms:
        raise ValidationError({"rooms": "Choose the rooms that this proctor runs."})
    if any(room.study_id != study.pk or room.kind != CohortKind.LAB for room in rooms):
        raise ValidationError({"rooms": "A proctor can run only this study’s lab rooms."})
    return rooms


def _names(rooms: Sequence[Cohort]) -> list[str]:
    return [room.name for room in rooms]
