"""Who works on a study."""

from django.db import models

from studyplatform.accounts.models import Staff, StaffLink
from studyplatform.studies.models.cohorts import Cohort
from studyplatform.studies.models.design import Study


class Role(models.TextChoices):
    ADMIN = "admin"
    RESEARCHER = "researcher"
    PROCTOR = "proctor"


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    staff = models.ForeignKey(Staff, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    rooms = models.ManyToManyField(Cohort, blank=True, related_name="proctors")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "staff"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.role} of {self.study}"


class TeamInvitation(models.Model):
    """The role that an invitation's link gives to whoever accepts it."""

    link = models.OneToOneField(StaffLink, models.CASCADE, related_name="team_invitation")
    study = models.ForeignKey(Study, models.CASCADE, related_name="team_invitations")
    role = models.CharField(max_length=20, choices=Role)
    rooms = models.ManyToManyField(Cohort, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"invitation to be {self.role} of {self.study}"
