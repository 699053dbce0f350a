"""Who may use the API, on which games, and against which baselines."""

from django.db import models

from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import Game
from studyplatform.results.models import Release

DEFAULT_RATE = 600


class OfferedRelease(models.Model):
    """A release that its study lets agents be scored against. Others stay within the team."""

    release = models.OneToOneField(Release, models.CASCADE, related_name="offer")
    offered_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"offer of release {self.release_id}"


class ApiKey(models.Model):
    name = models.CharField(max_length=80)
    secret_hash = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="The secret’s start, to tell keys apart.")
    anonymous = models.BooleanField(default=False)
    made_at = models.DateTimeField(auto_now_add=True)
    made_by = models.ForeignKey(Staff, models.PROTECT, null=True, related_name="+")
    revoked_at = models.DateTimeField(null=True)

    grants = models.ManyToManyField(Game, related_name="+", help_text="Held-out games it may play.")
    narrowed = models.BooleanField(default=False, help_text="To `only`, and its grants.")
    only = models.ManyToManyField(Game, related_name="+", help_text="Unless they are held out.")
    release = models.ForeignKey(
        Release, models.SET_NULL, null=True, related_name="+", help_text="Its cards’ default."
    )
    cut_off = models.FloatField(null=True, help_text="As a multiple of each level’s baseline.")

    rate = models.PositiveIntegerField(default=DEFAULT_RATE, help_text="A minute; 0 for no limit.")
    refilled_at = models.DateTimeField(null=True, help_text="When it has a minute’s worth again.")

    def __str__(self) -> str:
        return self.name


class SourceDownload(models.Model):
    """A key has fetched a game's code, and so could have played it any number of times."""

    key = models.ForeignKey(ApiKey, models.CASCADE, related_name="downloads")
    game = models.ForeignKey(Game, models.PROTECT, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "game"], name="downloaded_once")]

    def __str__(self) -> str:
        return f"download {self.pk}"
