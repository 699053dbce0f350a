"""Time that is not charged to a player."""

from django.db import models

from studyplatform.play.models.runs import Run


class Pause(models.Model):
    class Cause(models.TextChoices):
        OUTAGE = "outage", "The server was down"
        WAITING = "waiting", "The server was slow to answer"
        LINK = "link", "The link to the server was lost"
        PROCTOR = "proctor", "A proctor paused the game"

    run = models.ForeignKey(Run, models.CASCADE, related_name="pauses")
    cause = models.CharField(max_length=20, choices=Cause)
    began_at = models.DateTimeField()
    length = models.DurationField()

    def __str__(self) -> str:
        return f"{self.cause} for {self.length}"


class Heartbeat(models.Model):
    """One row: the last moment at which some web process could reach the database."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"alive at {self.at}"
