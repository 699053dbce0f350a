"""A cohort's settings."""

from typing import Annotated

from django.db import models
from pydantic import AwareDatetime, Field, StringConstraints

from studyplatform.studies.spec.values import Line, Part


class CohortKind(models.TextChoices):
    OPEN = "open", "Open link"
    INVITATIONS = "invitations", "Single-use invitations"
    PROLIFIC = "prolific", "Prolific"
    SONA = "sona", "SONA"
    RECRUITER = "recruiter", "Another recruiter"
    LAB = "lab", "Lab room"


class Exits(Part):
    """Where each ending leads: a completion code for Prolific, else a whole address."""

    completed: Line = ""
    no_consent: Line = ""
    screened_out: Line = ""
    failed_check: Line = ""
    incompatible_device: Line = ""


class CohortSpec(Part):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    kind: CohortKind = CohortKind.OPEN
    quota: int | None = Field(default=None, ge=1, le=1_000_000)
    opens_at: AwareDatetime | None = None
    closes_at: AwareDatetime | None = None
    idle_minutes: int = Field(
        default=120, ge=1, le=100_000
    )  # after which an abandoned seat comes back
    id_parameter: Line = ""  # for another recruiter
    exits: Exits = Exits()
    invitations: int | None = Field(
        default=None, ge=1, le=10_000
    )  # how many to generate at the least
    seats: int | None = Field(default=None, ge=1, le=200)  # of a lab room
