"""Why an action is not taken. Participants may read these, so they give nothing away."""

from django.db import models


class Refusal(models.TextChoices):
    MALFORMED = "malformed", "That message could not be understood."
    TOO_LARGE = "too_large", "That message is too large."
    TOO_FAST = "too_fast", "Messages are arriving too quickly."
    OUT_OF_ORDER = "out_of_order", "That action is out of order."
    UNAVAILABLE = "unavailable", "That action is not available now."
    NOT_YOURS = "not_yours", "This game does not belong to this browser."
    TAKEN_OVER = "taken_over", "This game is open in another tab."
    ENDED = "ended", "This game has ended."
    NO_CONSENT = "no_consent", "You have left the study, so nothing more is recorded."
    RETRY = "retry", "The server cannot save just now. Send that again."


class Refused(Exception):
    """Nothing was changed and nothing was counted."""

    def __init__(self, code: Refusal, detail: str = "") -> None:
        super().__init__(f"{code.label} {detail}".strip())
        self.code = code
