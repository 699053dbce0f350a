"""The exposure ledger, and the history of each verdict."""

from django.db import models

from studyplatform.play.models.runs import Reason, Run, Verdict
from studyplatform.studies.models import Browser, Person


class Exposure(models.Model):
    """A person has been shown a game, in any version and any study."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="exposures")
    game_name = models.CharField(max_length=40)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "game_name"], name="exposed_once")]

    def __str__(self) -> str:
        return self.game_name


class BrowserExposure(models.Model):
    """A browser has shown a game: to this person, or anonymously if there is none."""

    browser = models.ForeignKey(Browser, models.CASCADE, related_name="exposures")
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    game_name = models.CharField(max_length=40)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["browser", "game_name", "person"], name="shown_once_per_person"
            ),
            models.UniqueConstraint(
                fields=["browser", "game_name"],
                condition=models.Q(person__isnull=True),
                name="shown_once_anonymously",
            ),
        ]

    def __str__(self) -> str:
        return self.game_name


class VerdictEntry(models.Model):
    """A verdict as it stood from one moment on. The last entry is the run's own."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="verdict_history")
    verdict = models.CharField(max_length=20, choices=Verdict)
    reasons = models.JSONField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.verdict

    @property
    def reason_texts(self) -> list[str]:
        return [str(Reason(code).label) for code in self.reasons]
