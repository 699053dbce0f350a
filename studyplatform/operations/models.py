from django.db import models


class Pulse(models.Model):
    """The last moment at which a role without a port of its own was seen doing its work."""

    class Role(models.TextChoices):
        WORKER = "worker"
        SCHEDULER = "scheduler"

    role = models.CharField(max_length=20, choices=Role, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.role} at {self.at}"
