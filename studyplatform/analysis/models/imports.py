"""What comes with runs that were collected elsewhere."""

from pathlib import Path

from django.core.files.storage import default_storage
from django.db import models

from studyplatform.accounts.models import Staff
from studyplatform.play.models import Run
from studyplatform.studies.codes import new_token
from studyplatform.studies.models import Study


class ImportedGame(models.Model):
    """How many levels a recording or a dataset says that a game has. It need not be installed."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imported_games")
    game_identifier = models.CharField(max_length=100)
    seed = models.PositiveIntegerField()
    level_count = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "game_identifier", "seed"], name="stated_once")
        ]

    def __str__(self) -> str:
        return self.game_identifier


class Upload(models.Model):
    """Files on their way from the staff site into a study. The row is the job's request.

    Once imported it is the record of what they added. The command leaves one too, made by nobody.
    """

    class Status(models.TextChoices):
        READING = "reading", "Being read"
        PREVIEWED = "previewed", "Waiting for your decision"
        REFUSED = "refused", "Refused"
        IMPORTING = "importing", "Being imported"
        IMPORTED = "imported", "Imported"
        UNDONE = "undone", "Undone"

    AT_WORK = (Status.READING, Status.IMPORTING)
    CONFIRMED = (Status.IMPORTING, Status.IMPORTED, Status.UNDONE)

    token = models.CharField(max_length=40, unique=True, default=new_token)
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="uploads")
    slug = models.SlugField(max_length=60, help_text="Of the study, which may not exist yet.")
    title = models.CharField(max_length=200, blank=True, help_text="For a new study.")
    seed = models.PositiveIntegerField(default=0)
    file_names = models.JSONField()
    made_by = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")
    made_at = models.DateTimeField(auto_now_add=True)
    confirmed_by = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")

    status = models.CharField(max_length=10, choices=Status, default=Status.READING)
    starts = models.PositiveSmallIntegerField(default=0, help_text="Tells one job from the next.")
    heard_at = models.DateTimeField(null=True, help_text="Set while a job is at work on it.")
    losses = models.PositiveSmallIntegerField(default=0, help_text="Jobs that fell silent on it.")
    percent = models.PositiveSmallIntegerField(default=0)
    preview = models.JSONField(null=True)
    runs = models.ManyToManyField(Run, related_name="+", help_text="Those that it added.")
    undone_because = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.token

    @staticmethod
    def root() -> Path:
        """In the file storage, as the job that reads them may run on another machine."""
        return Path(default_storage.path("uploads"))

    @property
    def folder(self) -> Path:
        return self.root() / self.token

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.file_names]

    @property
    def is_at_work(self) -> bool:
        return self.status in self.AT_WORK
