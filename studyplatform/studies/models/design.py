"""What a study asks of people, and the ways into it."""

from django.db import models

from studyplatform.catalog.models import GameVersion
from studyplatform.studies.codes import new_token


class Study(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        CLOSED = "closed"

    slug = models.SlugField(max_length=60, unique=True)
    title = models.CharField(max_length=200, help_text="For staff. Participants never see it.")
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.slug


class ConsentVersion(models.Model):
    """A consent text as people saw it. A change is a new version."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="consent_versions")
    version = models.PositiveSmallIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "version"], name="one_text_per_version")
        ]

    def __str__(self) -> str:
        return f"{self.study}, consent {self.version}"


class Protocol(models.Model):
    """What participants go through. A change is a new version, and each run names its own."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="protocols")
    version = models.PositiveSmallIntegerField()
    consent_version = models.ForeignKey(ConsentVersion, models.PROTECT, related_name="+")
    instructions = models.TextField()
    debrief = models.TextField()
    practice_game = models.ForeignKey(GameVersion, models.PROTECT, null=True, related_name="+")
    games_per_person = models.PositiveSmallIntegerField()
    time_limit = models.DurationField(null=True, help_text="Per game.")
    action_cap = models.PositiveIntegerField(null=True, help_text="Per game.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        get_latest_by = "version"
        constraints = [
            models.UniqueConstraint(fields=["study", "version"], name="one_protocol_per_version")
        ]

    def __str__(self) -> str:
        return f"{self.study}, protocol {self.version}"


class ProtocolGame(models.Model):
    """A game in a protocol's pool, with the seed that everyone gets."""

    protocol = models.ForeignKey(Protocol, models.PROTECT, related_name="pool")
    game_version = models.ForeignKey(GameVersion, models.PROTECT, related_name="+")
    seed = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["protocol", "game_version"], name="in_pool_once")
        ]

    def __str__(self) -> str:
        return str(self.game_version)


class Cohort(models.Model):
    """A link into a study, and so a group of participants."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="cohorts")
    name = models.CharField(max_length=100)
    token = models.CharField(max_length=40, unique=True, default=new_token)
    id_parameter = models.CharField(
        max_length=40,
        blank=True,
        help_text="The link's parameter that holds a recruiter's id. Without one, a person is "
        "known only by their browser.",
    )
    id_namespace = models.CharField(
        max_length=40,
        blank=True,
        help_text="Within one namespace, the same id is the same person in every study.",
    )
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="named_once")]

    def __str__(self) -> str:
        return self.name
