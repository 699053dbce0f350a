from django.db import models


class Uptime(models.Model):
    """A stretch of time in which the platform was seen to be up."""

    began_at = models.DateTimeField()
    ended_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"up from {self.began_at} to {self.ended_at}"
