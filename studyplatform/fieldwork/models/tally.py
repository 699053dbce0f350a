from django.db import models

from studyplatform.studies.models import Study


class RunTally(models.Model):
    """A large study's older first runs, counted ahead so that choosing a game stays quick."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="+")
    seed = models.PositiveIntegerField()
    through_run = models.PositiveBigIntegerField(help_text="The id of the last run counted.")
    counts = models.JSONField(help_text="Rows of game identifier, position and count.")

    def __str__(self) -> str:
        return f"tally of {self.study}"
