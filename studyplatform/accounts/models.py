from django.contrib.auth.models import AbstractUser
from django.db import models


class Staff(AbstractUser):
    """Someone who signs in to the staff site. Participants have no accounts."""

    can_design = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "staff"

    @property
    def is_designer(self) -> bool:
        """May create studies and use the game catalogue, held-out games included."""
        return self.is_superuser or self.can_design


class AuditEntry(models.Model):
    """Who did what. An entry with no actor came from the command line."""

    actor = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")
    verb = models.CharField(max_length=40)
    subject = models.CharField(max_length=200, db_index=True)
    detail = models.JSONField(default=dict)
    at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.verb} {self.subject}"
