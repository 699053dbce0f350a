from django.db import models

from studyplatform.engine.contract import Blueprint

PRACTICE_TAG = "practice"


class Game(models.Model):
    """What all versions of a game share. Having seen one version is having seen the game."""

    class Visibility(models.TextChoices):
        PUBLIC = "public", "Public"
        STUDY_ONLY = "study_only", "Study-only"
        HELD_OUT = "held_out", "Held out"

    name = models.CharField(max_length=40, unique=True)
    visibility = models.CharField(max_length=20, choices=Visibility, default=Visibility.STUDY_ONLY)

    def __str__(self) -> str:
        return self.name


class GameVersion(models.Model):
    """One version's code, kept for ever so that its runs can be replayed. It never changes."""

    game = models.ForeignKey(Game, models.PROTECT, related_name="versions")
    identifier = models.CharField(max_length=100, unique=True, help_text="The official game_id.")
    kind = models.CharField(max_length=20)
    content_hash = models.CharField(max_length=64)
    source = models.TextField()
    class_name = models.CharField(max_length=100)
    fps = models.PositiveSmallIntegerField()
    level_count = models.PositiveSmallIntegerField()
    available_actions = models.JSONField()
    opening_frames = models.BinaryField()
    added_at = models.DateTimeField(auto_now_add=True)

    # Notes about the code, which adding the game again brings up to date.
    title = models.CharField(max_length=200)
    tags = models.JSONField(default=list)
    baseline_actions = models.JSONField(null=True)
    solution = models.JSONField(null=True)

    class Meta:
        ordering = ["identifier"]

    def __str__(self) -> str:
        return self.identifier

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.kind, self.source, self.class_name)

    @property
    def is_practice(self) -> bool:
        return PRACTICE_TAG in self.tags
