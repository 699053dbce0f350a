"""Whose each preview is."""

from django.db import models

from studyplatform.accounts.models import Staff
from studyplatform.play.models import Run
from studyplatform.studies.models import Study


class Preview(models.Model):
    """A protocol's hidden copy, or a run of one game. It lasts only while its maker has access."""

    made_by = models.ForeignKey(Staff, models.CASCADE, related_name="+")
    study = models.OneToOneField(Study, models.CASCADE, null=True, related_name="preview")
    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="preview")

    def __str__(self) -> str:
        return f"preview {self.pk}"
