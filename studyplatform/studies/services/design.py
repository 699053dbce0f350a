"""Creates studies, and opens and closes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.validators import validate_slug
from django.db import transaction

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import GameVersion
from studyplatform.jobs.queue import refresh_figures
from studyplatform.studies.models import Role, Study
from studyplatform.studies.services.cohorts import add_cohort
from studyplatform.studies.services.protocols import freeze_protocol
from studyplatform.studies.spec.cohort import CohortKind, CohortSpec
from studyplatform.studies.spec.mistakes import checked
from studyplatform.studies.spec.protocol import ProtocolSpec, Tasks
from studyplatform.studies.wording import default_text

DEFAULT_TIME_LIMIT = timedelta(minutes=30)
_MAY_BECOME: dict[str, set[Study.Status]] = {
    Study.Status.DRAFT: {Study.Status.OPEN},
    Study.Status.OPEN: {Study.Status.PAUSED, Study.Status.CLOSED},
    Study.Status.PAUSED: {Study.Status.OPEN, Study.Status.CLOSED},
    Study.Status.CLOSED: set(),
}


@dataclass(frozen=True, kw_only=True)
class ProtocolPlan:
    games: Sequence[GameVersion]
    practice_game: GameVersion | None = None
    games_per_person: int | None = None  # all of them
    time_limit: timedelta | None = DEFAULT_TIME_LIMIT
    action_cap: int | None = None
    seed: int = 0
    tasks: Tasks = field(default_factory=Tasks)
    consent: str = field(default_factory=lambda: default_text("consent"))
    instructions: str = field(default_factory=lambda: default_text("instructions"))
    debrief: str = field(default_factory=lambda: default_text("debrief"))

    def spec(self) -> ProtocolSpec:
        games = {
            "pool": [version.identifier for version in self.games],
            "practice": self.practice_game.identifier if self.practice_game else None,
            "per_person": self.games_per_person,
            "seed": self.seed,
            "hard_minutes": self.time_limit / timedelta(minutes=1) if self.time_limit else None,
            "action_cap": self.action_cap,
        }
        texts = {"instructions": self.instructions, "debrief": self.debrief}
        parts = {"consent": {"text": self.consent}, "texts": texts, "games": games}
        return checked(ProtocolSpec, parts | {"tasks": self.tasks})


@transaction.atomic
def create_study(
    *, slug: str, title: str, plan: ProtocolPlan, id_parameter: str = "", actor: Staff | None
) -> Study:
    """A study with its first protocol and one cohort, open at once."""
    study = create_empty_study(slug=slug, title=title, actor=actor)
    freeze_protocol(study, plan.spec(), actor=actor)
    if id_parameter:
        cohort = {"name": "Recruited", "kind": CohortKind.RECRUITER, "id_parameter": id_parameter}
    else:
        cohort = {"name": "Open link"}
    add_cohort(study, checked(CohortSpec, cohort), actor=actor)
    set_study_status(study, Study.Status.OPEN, actor=actor)
    return study


@transaction.atomic
def create_empty_study(*, slug: str, title: str, actor: Staff | None) -> Study:
    """A study with no protocol, which can hold imported runs."""
    try:
        validate_slug(slug)
    except ValidationError:
        problem = f"{slug!r} cannot be a slug: use letters, digits, hyphens and underscores."
        raise ValidationError({"slug": problem}) from None
    if Study.objects.filter(slug=slug).exists():
        raise ValidationError({"slug": f"There is already a study {slug!r}."})
    study = Study(slug=slug, title=title)
    study.full_clean()
    study.save()
    if actor:
        study.memberships.create(staff=actor, role=Role.ADMIN)
    audit(actor, "create_study", f"study:{slug}")
    return study


@transaction.atomic
def rename_study(study: Study, title: str, *, actor: Staff | None) -> None:
    if title != study.title:
        study.title = title
        study.save(update_fields=["title"])
        audit(actor, "rename_study", f"study:{study}")


@transaction.atomic
def set_study_status(study: Study, status: Study.Status, *, actor: Staff | None) -> None:
    """Pausing and closing turn newcomers away. Those who have joined can finish.

    Asking for the status that the study already has does nothing, so a job may ask twice.
    """
    study.status = locked(study).status
    if status == study.status:
        return
    if status not in _MAY_BECOME[study.status]:
        raise ValidationError(f"A study that is {study.status} cannot become {status}.")
    if not study.protocols.exists():
        raise ValidationError("This study has no protocol, so nobody can take part in it.")
    study.status = status
    study.save(update_fields=["status"])
    refresh_figures(study.pk)  # one that opens again may be at its target already
    audit(actor, "set_study_status", f"study:{study}", status=status)


def locked(study: Study) -> Study:
    """The study as it is now, held until the transaction ends."""
    return Study.objects.select_for_update(no_key=True).get(pk=study.pk)
