"""Creates accounts, and changes what they may do."""

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from studyplatform.accounts import sign_in
from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.links import NewLink, Purpose, make_link, use_link
from studyplatform.accounts.models import Access, Staff, StaffLink

INSTALLATION = "installation"


def make_set_up_link() -> NewLink | None:
    """A link that makes the first account, while there is none."""
    return None if Staff.objects.exists() else make_link(Purpose.SET_UP, access=Access.OPERATOR)


@transaction.atomic
def invite(invitee: str, access: Access, *, actor: Staff) -> NewLink:
    audit(actor, "invite_staff", INSTALLATION, invitee=invitee, access=access)
    return make_link(Purpose.INVITATION, invitee=invitee, access=access, made_by=actor)


@transaction.atomic
def revoke_invitation(link: StaffLink, *, actor: Staff, subject: str = INSTALLATION) -> None:
    if not StaffLink.objects.filter(pk=link.pk).revoke():
        raise ValidationError("That invitation was already used, withdrawn or out of date.")
    audit(actor, "revoke_invitation", subject, invitee=link.invitee)


@transaction.atomic
def accept(link: StaffLink, staff: Staff) -> None:
    """Gives the link's access to an account, which is created if it is still unsaved."""
    use_link(link)
    if staff.pk is None:
        _create(staff, Access(link.access))
    elif adds_access(link, staff):
        _set_access(staff, Access(link.access), actor=staff)
    staff.links.add(link)


def adds_access(link: StaffLink, staff: Staff) -> bool:
    return Access.values.index(link.access) > Access.values.index(staff.access)


@transaction.atomic
def change_access(staff: Staff, access: Access, *, actor: Staff) -> None:
    _require_another_operator(staff, actor)
    if staff.access == access:
        return
    if staff.is_superuser:
        staff.links_made.revoke()  # or they could let themselves back in
    invitations = StaffLink.objects.filter(purpose=Purpose.INVITATION)
    invitations.exclude(access=Access.MEMBER).meant_for(staff).revoke()
    _set_access(staff, access, actor=actor)


@transaction.atomic
def set_active(staff: Staff, active: bool, *, actor: Staff) -> None:
    """Accounts are never deleted, because the audit log names them."""
    _require_another_operator(staff, actor)
    if staff.is_active == active:
        return
    staff.is_active = active
    staff.save(update_fields=["is_active"])
    staff.end_sessions()
    staff.links_made.revoke()
    StaffLink.objects.meant_for(staff).revoke()
    audit(actor, "reactivate_account" if active else "deactivate_account", staff.subject)


@transaction.atomic
def make_password_reset_link(staff: Staff, *, actor: Staff) -> NewLink:
    if staff == actor:
        raise ValidationError("Change your own password on your account’s page.")
    if not staff.is_active:
        raise ValidationError("Reactivate the account first.")
    staff.links.revoke()
    audit(actor, "offer_password_reset", staff.subject)
    return make_link(Purpose.PASSWORD_RESET, invitee=staff.username, account=staff, made_by=actor)


@transaction.atomic
def set_password(staff: Staff, password: str, *, link: StaffLink | None = None) -> None:
    """Signs the account out everywhere. Its second factor stays."""
    if link:
        use_link(link)
    staff.set_password(password)
    staff.save(update_fields=["password"])
    staff.links.revoke()
    sign_in.lift_limits(staff)
    audit(staff, "reset_password" if link else "change_password", staff.subject)


def _create(staff: Staff, access: Access) -> None:
    staff.is_staff, staff.access = True, access
    if sign_in.find_account(staff.username):
        raise ValidationError({"username": "That username is taken."})
    try:
        staff.save()
    except IntegrityError:
        raise ValidationError({"username": "That username was just taken."}) from None
    audit(staff, "create_account", staff.subject, access=access)


def _set_access(staff: Staff, access: Access, *, actor: Staff) -> None:
    audit(actor, "change_access", staff.subject, before=staff.access, after=access)
    staff.access = access
    staff.save(update_fields=["is_superuser", "can_design"])


def _require_another_operator(staff: Staff, actor: Staff) -> None:
    """So one always remains. The lock stops two from removing each other at once."""
    if staff == actor:
        raise ValidationError("Another operator must do this to your account.")
    operators = Staff.objects.select_for_update().filter(is_superuser=True, is_active=True)
    if actor not in list(operators.order_by("pk")):
        raise ValidationError("You are no longer an operator.")
