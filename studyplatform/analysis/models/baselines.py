from functools import cached_property

from django.db import models

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.levels import LevelFigures
from studyplatform.studies.models import Study


class BaselineTable(models.Model):
    """A study's baselines as last computed. Real and simulated runs have a table each."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="baseline_tables")
    simulated = models.BooleanField()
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
    """One level's runs, from which its figures follow."""

    table = models.ForeignKey(BaselineTable, models.CASCADE, related_name="baselines")
    game_identifier = models.CharField(max_length=100)
    seed = models.PositiveIntegerField()
    level = models.PositiveSmallIntegerField()
    rule = models.CharField(max_length=40)
    finishers = models.JSONField(help_text="Actions by run, for the runs that completed it.")
    non_finishers = models.JSONField(help_text="Actions by run, for the runs that ended on it.")
    seconds = models.JSONField(help_text="The finishers' times, where known, in rising order.")
    resets = models.JSONField(help_text="Their resets, likewise.")
    fewest_known = models.PositiveIntegerField(null=True, help_text="From any run of the study.")
    cut_short = models.JSONField(
        default=list, help_text="The finishers whose runs a platform fault ended later."
    )
    level_count = models.PositiveSmallIntegerField(null=True, help_text="The game's, if known.")

    class Meta:
        ordering = ["game_identifier", "seed", "level"]

    def __str__(self) -> str:
        return f"{self.game_identifier}, level {self.level}"

    @cached_property
    def figures(self) -> LevelFigures:
        return LevelFigures(
            finished=list(self.finishers.values()),
            unfinished=list(self.non_finishers.values()),
            seconds=self.seconds,
            resets=self.resets,
            fewest_known=self.fewest_known,
            rule=Rule(self.rule),
        )

    @property
    def runs(self) -> list[str]:
        return [*self.finishers, *self.non_finishers]

    @property
    def actions(self) -> float | None:
        return self.figures.baseline

    @property
    def n_completed(self) -> int:
        return len(self.finishers)

    @property
    def n_reached(self) -> int:
        return len(self.finishers) + len(self.non_finishers)
