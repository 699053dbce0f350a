from django.db import models

from studyplatform.accounts.models import Staff
from studyplatform.scoring.baselines import Rule
from studyplatform.studies.models import Study


class Export(models.Model):
    """A dataset that staff asked for: waiting for the job worker, being built, stored, or gone."""

    class Status(models.TextChoices):
        QUEUED = "queued", "Waiting"
        RUNNING = "running", "Being built"
        READY = "ready", "Ready"
        FAILED = "failed", "Failed"
        CANCELLED = "cancelled", "Cancelled"
        DELETED = "deleted", "Deleted"
        RECALLED = "recalled", "Recalled"  # deleted for a participant's sake

    UNFINISHED = (Status.QUEUED, Status.RUNNING)

    study = models.ForeignKey(Study, models.CASCADE, related_name="exports")
    requested_by = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")
    requested_at = models.DateTimeField(auto_now_add=True)

    simulated = models.BooleanField()
    public = models.BooleanField()
    include_imported = models.BooleanField()
    rule = models.CharField(max_length=40)
    recordings = models.BooleanField()
    licence = models.CharField(max_length=200, blank=True)
    creator = models.CharField(max_length=200, blank=True)
    url = models.CharField(max_length=200, blank=True)

    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    claim = models.CharField(max_length=40, blank=True, help_text="Only its job may write.")
    crashes = models.PositiveSmallIntegerField(default=0, help_text="How often its job vanished.")
    heard_at = models.DateTimeField(null=True, help_text="When its job last reported.")
    percent = models.PositiveSmallIntegerField(default=0)
    note = models.TextField(blank=True, help_text="What it is doing, or what became of it.")

    file = models.CharField(max_length=200, blank=True, help_text="Its name in the file storage.")
    summary = models.CharField(max_length=200, blank=True)
    remarks = models.JSONField(default=list)
    size = models.PositiveBigIntegerField(null=True)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study"],
                condition=models.Q(status__in=["queued", "running"]),
                name="one_unfinished_export_per_study",
            ),
            # An export holds a worker thread for minutes, and the other jobs need the rest.
            models.UniqueConstraint(
                fields=["status"], condition=models.Q(status="running"), name="one_running_export"
            ),
        ]

    def __str__(self) -> str:
        return f"export {self.pk}"

    @property
    def rule_label(self) -> str:
        return Rule(self.rule).label
