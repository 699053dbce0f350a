from django.db import models

from studyplatform.studies.models import Study


class BaselineTable(models.Model):
    """A study's baselines as last computed. Real and simulated runs have a table each."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="baseline_tables")
    simulated = models.BooleanField()
    rule = models.CharField(max_length=40)
    inputs = models.CharField(
        max_length=100, help_text="Tells whether the runs have changed since."
    )
    exclusions = models.JSONField(default=dict, help_text="Why each left-out run was left out.")
    computed_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "simulated"], name="one_current_table")
        ]

    def __str__(self) -> str:
        return f"baselines of {self.study}"


class Baseline(models.Model):
    """One level's figure, with the runs behind it."""

    table = models.ForeignKey(BaselineTable, models.CASCADE, related_name="baselines")
    game_identifier = models.CharField(max_length=100)
    seed = models.PositiveIntegerField()
    level = models.PositiveSmallIntegerField()
    actions = models.PositiveIntegerField(null=True, help_text="Empty if nobody completed it.")
    finishers = models.JSONField(help_text="Actions by run, for the runs that completed it.")
    non_finishers = models.JSONField(help_text="Actions by run, for the runs that ended on it.")

    class Meta:
        ordering = ["game_identifier", "seed", "level"]

    def __str__(self) -> str:
        return f"{self.game_identifier}, level {self.level}"

    @property
    def n_completed(self) -> int:
        return len(self.finishers)

    @property
    def n_reached(self) -> int:
        return len(self.finishers) + len(self.non_finishers)
