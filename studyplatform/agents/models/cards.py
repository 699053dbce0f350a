"""Scorecards: the games and baselines that each is pinned to, and its runs."""

import math
import uuid

from django.db import models
from django.db.models import Q

from studyplatform.agents.models.keys import ApiKey
from studyplatform.catalog.models import GameVersion
from studyplatform.play.models import Run
from studyplatform.results.models import Release


def new_guid() -> str:
    return str(uuid.uuid4())


class Scorecard(models.Model):
    class Closing(models.TextChoices):
        ASKED = "asked", "Its agent closed it"
        ABORTED = "aborted", "Its agent was stopped early"
        IDLE = "idle", "It was left idle"
        REVOKED = "revoked", "Its key was revoked"

    token = models.CharField(max_length=36, unique=True, default=new_guid, help_text="card_id")
    key = models.ForeignKey(ApiKey, models.PROTECT, related_name="cards")
    competition = models.BooleanField(default=False)
    opened_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True)
    closing = models.CharField(max_length=20, choices=Closing, blank=True)
    published = models.BooleanField(default=False, help_text="Staff have let anyone see it.")

    # Only a rehearsal's release can be deleted. The card then keeps its name and its baselines.
    release = models.ForeignKey(Release, models.SET_NULL, null=True, related_name="cards")
    release_name = models.CharField(
        max_length=200, blank=True, help_text="Empty for the games’ own baseline_actions."
    )
    action_cap = models.PositiveIntegerField(help_text="For each run.")
    cut_off = models.FloatField(null=True, help_text="As a multiple of each level’s baseline.")

    # What the agent says of itself
    source_url = models.TextField(blank=True)
    tags = models.JSONField(default=list)
    labels = models.JSONField(default=dict)
    opaque = models.TextField(blank=True, help_text="As JSON.")
    usage = models.JSONField(null=True, help_text="Tokens in all, if given as it was closed.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(closed_at__isnull=True, closing="")
                | Q(closed_at__isnull=False) & ~Q(closing=""),
                name="closed_card_says_why",
            )
        ]
        indexes = [models.Index(fields=["key"], condition=Q(closed_at=None), name="open_cards")]

    def __str__(self) -> str:
        return self.token

    @property
    def is_aborted(self) -> bool:
        """Its score tells how far it had got, and so it is compared with no other card."""
        return self.closing not in ("", self.Closing.ASKED)

    @property
    def is_against_simulated(self) -> bool:
        """Only a simulated release can be deleted."""
        return self.release.simulated if self.release else bool(self.release_name)

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        """For templates, where a label named `items` would hide the dictionary's own."""
        return sorted(self.labels.items())


class CardGame(models.Model):
    """A game version that a card may play, with its baselines as they were when the card opened."""

    card = models.ForeignKey(Scorecard, models.CASCADE, related_name="games", db_index=False)
    version = models.ForeignKey(GameVersion, models.PROTECT, related_name="+")
    seed = models.PositiveIntegerField(default=0)
    baselines = models.JSONField(null=True, help_text="One for every level, or none at all.")
    listed = models.BooleanField(help_text="The one version of its game that a competition counts.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "version"], name="pinned_once")]

    def __str__(self) -> str:
        return f"version {self.version_id} on card {self.card_id}"

    def level_caps(self, cut_off: float | None) -> list[int] | None:
        if not (cut_off and self.baselines):
            return None
        # Rounded first, since 1.1 × 10 is a little over 11 in floating point.
        return [max(1, math.ceil(round(cut_off * each, 6))) for each in self.baselines]


class CardRun(models.Model):
    """A run on a card. A full reset starts another under the same guid."""

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="on_card")
    game = models.ForeignKey(CardGame, models.PROTECT, related_name="runs")
    guid = models.CharField(max_length=36, db_index=True)

    def __str__(self) -> str:
        return self.guid
