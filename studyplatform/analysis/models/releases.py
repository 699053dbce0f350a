from django.db import models
from django.db.models.functions import Lower

from studyplatform.accounts.models import Staff
from studyplatform.play.models import Run
from studyplatform.studies.models import Study

MAX_NAME_LENGTH = 60


class Release(models.Model):
    """A study's baselines, frozen. Only the tally of erasures ever changes."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="releases")
    simulated = models.BooleanField()
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    made_at = models.DateTimeField(auto_now_add=True)
    made_by = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")

    # Text, since PostgreSQL would rewrite JSON and so break the checksum.
    document = models.TextField(help_text="Its Contents as JSON. They name nobody.")
    checksum = models.CharField(max_length=64, help_text="The document's SHA-256.")

    # Copied from the document, so that a list of releases need not read it.
    rule = models.CharField(max_length=40)
    participants = models.PositiveIntegerField()
    has_imported_runs = models.BooleanField(default=False)
    target = models.PositiveIntegerField()
    runs_counted = models.PositiveIntegerField()

    erased_participants = models.PositiveIntegerField(default=0)
    erased_runs = models.PositiveIntegerField(default=0)
    last_erasure_on = models.DateField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("study", "simulated", Lower("name"), name="release_named_once")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_provisional(self) -> bool:
        return self.participants < self.target

    @property
    def headcount(self) -> str:
        """Imported runs name nobody, so with them it is only a lower bound."""
        return f"{'at least ' if self.has_imported_runs else ''}{self.participants:,}"

    @property
    def rule_label(self) -> str:
        return self.rule.replace("_", " ")


class ReleasedRun(models.Model):
    """What a release took from one run: the only link between them, and erased with the run."""

    # The unique constraint's index already starts with the release.
    release = models.ForeignKey(Release, models.CASCADE, related_name="runs", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    exclusion = models.CharField(max_length=40, blank=True, help_text="Empty if it was counted.")
    faulted = models.BooleanField()
    levels = models.JSONField(
        help_text="Level, actions, completed, resets and seconds. Empty if no figure used them."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["release", "run"], name="released_once")]

    def __str__(self) -> str:
        return f"run {self.run_id} in release {self.release_id}"
