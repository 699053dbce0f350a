from typing import Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac


class Access(models.TextChoices):
    """What an account may do beyond its roles in studies. Each includes the one before."""

    MEMBER = "member", "Team member"
    DESIGNER = "designer", "Designer"
    OPERATOR = "operator", "Operator"


class Staff(AbstractUser):
    """Someone who signs in to the staff site. Participants have no accounts."""

    can_design = models.BooleanField(default=False)
    session_epoch = models.PositiveIntegerField(
        default=0, help_text="Raising it signs the account out everywhere."
    )

    class Meta:
        verbose_name_plural = "staff"

    @property
    def is_designer(self) -> bool:
        """May create studies and use the game catalogue, held-out games included."""
        return self.is_superuser or self.can_design

    @property
    def access(self) -> Access:
        if self.is_superuser:
            return Access.OPERATOR
        return Access.DESIGNER if self.can_design else Access.MEMBER

    @access.setter
    def access(self, access: Access) -> None:
        self.is_superuser = access == Access.OPERATOR
        self.can_design = access == Access.DESIGNER

    @property
    def has_second_factor(self) -> bool:
        return hasattr(self, "second_factor")

    @property
    def subject(self) -> str:
        """How the audit log names this account."""
        return f"staff:{self.username}"

    def get_session_auth_hash(self) -> str:
        signed = f"{super().get_session_auth_hash()}:{self.session_epoch}"
        return salted_hmac("staff session", signed, algorithm="sha256").hexdigest()

    def end_sessions(self) -> None:
        self.session_epoch = models.F("session_epoch") + 1
        self.save(update_fields=["session_epoch"])


class SecondFactor(models.Model):
    """The secret that an account shares with its authenticator app."""

    staff = models.OneToOneField(Staff, models.CASCADE, related_name="second_factor")
    secret = models.CharField(max_length=32)
    last_step = models.PositiveBigIntegerField(help_text="No code up to this one works again.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"second factor {self.pk}"


class RecoveryCode(models.Model):
    factor = models.ForeignKey(SecondFactor, models.CASCADE, related_name="recovery_codes")
    code_hash = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"recovery code {self.pk}"


class SignInAttempt(models.Model):
    """A recent guess that failed or is being checked, counted under a keyed hash."""

    key_hash = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"attempt {self.pk}"


class StaffLinks(models.QuerySet["StaffLink"]):
    def usable(self) -> Self:
        return self.filter(used_at=None, revoked_at=None, expires_at__gt=timezone.now())

    def revoke(self) -> int:
        return self.usable().update(revoked_at=timezone.now())

    def meant_for(self, staff: Staff) -> Self:
        """Those made out to their username, or to a name under which they accepted another."""
        names = [staff.username, *staff.links.values_list("invitee", flat=True)]
        known_as = {name.casefold() for name in names}
        invitees = self.usable().values_list("pk", "invitee")
        return self.filter(pk__in=[pk for pk, name in invitees if name.casefold() in known_as])


class StaffLink(models.Model):
    """A link that works once, for a while. Only a hash of its token is kept."""

    class Purpose(models.TextChoices):
        SET_UP = "set_up"
        INVITATION = "invitation"
        PASSWORD_RESET = "password_reset"

    token_hash = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=20, choices=Purpose)
    invitee = models.CharField(max_length=100, blank=True, help_text="Whom it was made for.")
    access = models.CharField(max_length=20, choices=Access, default=Access.MEMBER)
    account = models.ForeignKey(
        Staff,
        models.CASCADE,
        null=True,
        related_name="links",
        help_text="The one to reset, or the one that accepted it.",
    )
    made_by = models.ForeignKey(Staff, models.CASCADE, null=True, related_name="links_made")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = StaffLinks.as_manager()

    def __str__(self) -> str:
        return f"{self.purpose} link {self.pk}"


class AuditEntry(models.Model):
    """Who did what. With no actor, it was the command line, a scheduled job or a visitor."""

    actor = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")
    verb = models.CharField(max_length=40)
    subject = models.CharField(max_length=200, db_index=True)
    detail = models.JSONField(default=dict)
    at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.verb} {self.subject}"
