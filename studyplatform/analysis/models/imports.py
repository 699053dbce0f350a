"""What comes with runs that were collected elsewhere."""

from pathlib import Path

from django.core.files.storage import default_storage
from django.db import models

from studyplatform.accounts.models import Staff
from studyplatform.play.models import Run
from studyplatform.studies.codes import new_token
from studyplatform.studies.models import Study


class ImportedGame(models.Model):
    """How many levels one import says that a game has. It need not be installed."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imported_games")
    # Release 0.1.0 kept one row for all of a study's imports, which names none of them.
    upload = models.ForeignKey("Upload", models.CASCADE, null=True, related_name="stated_games")
    game_identifier = models.CharField(max_length=100)
    seed = models.PositiveIntegerField()
    level_count = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["upload", "game_identifier", "seed"], name="stated_once_per_upload"
            )
        ]

    def __str__(self) -> str:
        return self.game_identifier


class ImportedTaskSet(models.Model):
    """A set of tasks as a dataset's study offered it. It stands in for that study's protocol."""

    upload = models.ForeignKey("Upload", models.CASCADE, related_name="task_sets")
    name = models.CharField(max_length=60)
    trials = models.PositiveSmallIntegerField()
    task_ids = models.JSONField(help_text="By the task’s identifier.")
    never_begun = models.PositiveIntegerField(help_text="Runs due from those who left early.")

    def __str__(self) -> str:
        return self.name


class ImportedTaskRun(models.Model):
    """What results read from the log and the participant of a run that was played here."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="imported_task")
    task_set = models.ForeignKey(ImportedTaskSet, models.CASCADE, null=True, related_name="runs")
    player = models.CharField(max_length=40, help_text="Tells only which runs are one person’s.")
    edits = models.PositiveIntegerField()
    seconds = models.FloatField(null=True)
    trials = models.JSONField(help_text="Each one’s action, test input, number, result and grid.")

    def __str__(self) -> str:
        return self.player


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
    games = models.JSONField(default=list, help_text="The versions that bare names stand for.")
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
