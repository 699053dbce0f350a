from django.db import models

from studyplatform.studies.models.design import Protocol
from studyplatform.studies.models.people import Participant


class Answer(models.Model):
    """A participant's answer to one of a protocol's questions or checks."""

    class Stage(models.TextChoices):
        ELIGIBILITY = "eligibility"
        COMPREHENSION = "comprehension"
        BEFORE = "before"
        AFTER_GAME = "after_game"
        END = "end"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="answers")
    protocol = models.ForeignKey(Protocol, models.PROTECT, related_name="+")
    stage = models.CharField(max_length=20, choices=Stage)
    key = models.CharField(max_length=40)
    turn = models.PositiveSmallIntegerField(
        default=1, help_text="The game's position, or the try at the comprehension check."
    )
    value = models.JSONField(null=True, help_text="Empty if an optional question was skipped.")
    answered_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["participant", "stage", "key", "turn"], name="answered_once"
            )
        ]

    def __str__(self) -> str:
        return self.key
