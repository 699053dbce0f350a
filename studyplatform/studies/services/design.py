"""Creates studies, and opens and closes them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.validators import validate_slug
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.catalog.models import GameVersion
from studyplatform.studies.models import Cohort, ConsentVersion, Protocol, ProtocolGame, Study
from studyplatform.studies.wording import default_text

DEFAULT_TIME_LIMIT = timedelta(minutes=30)


@dataclass(frozen=True, kw_only=True)
class ProtocolPlan:
    games: Sequence[GameVersion]
    practice_game: GameVersion | None = None
    games_per_person: int | None = None  # all of them
    time_limit: timedelta | None = DEFAULT_TIME_LIMIT
    action_cap: int | None = None
    seed: int = 0
    consent: str = field(default_factory=lambda: default_text("consent"))
    instructions: str = field(default_factory=lambda: default_text("instructions"))
    debrief: str = field(default_factory=lambda: default_text("debrief"))


@transaction.atomic
def create_study(
    *, slug: str, title: str, plan: ProtocolPlan, id_parameter: str = "", actor: Staff | None
) -> Study:
    """A study with its first protocol and one cohort, open at once."""
    _check_plan(plan)
    study = create_empty_study(slug=slug, title=title, actor=actor)
    protocol = Protocol.objects.create(
        study=study,
        version=1,
        consent_version=ConsentVersion.objects.create(study=study, version=1, text=plan.consent),
        instructions=plan.instructions,
        debrief=plan.debrief,
        practice_game=plan.practice_game,
        games_per_person=plan.games_per_person or len(plan.games),
        time_limit=plan.time_limit,
        action_cap=plan.action_cap,
    )
    ProtocolGame.objects.bulk_create(
        ProtocolGame(protocol=protocol, game_version=game, seed=plan.seed) for game in plan.games
    )
    name = "Recruited" if id_parameter else "Open link"
    add_cohort(study, name=name, id_parameter=id_parameter, actor=actor)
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
    audit(actor, "create_study", f"study:{slug}")
    return study


@transaction.atomic
def add_cohort(
    study: Study,
    *,
    name: str,
    id_parameter: str = "",
    simulated: bool = False,
    actor: Staff | None,
) -> Cohort:
    if id_parameter and not (id_parameter.isascii() and id_parameter.isidentifier()):
        problem = "An id parameter is a name of letters, digits and underscores, such as pid."
        raise ValidationError({"id_parameter": problem})
    if study.cohorts.filter(name=name).exists():
        raise ValidationError({"name": f"This study already has a cohort named {name!r}."})
    cohort = Cohort(
        study=study,
        name=name,
        id_parameter=id_parameter,
        id_namespace=id_parameter.lower(),
        simulated=simulated,
    )
    cohort.full_clean()
    cohort.save()
    audit(actor, "add_cohort", f"study:{study}", name=name)
    return cohort


@transaction.atomic
def set_study_status(study: Study, status: Study.Status, *, actor: Staff | None) -> None:
    """Closing turns newcomers away. Those who have joined can finish."""
    if status == Study.Status.OPEN and not study.protocols.exists():
        raise ValidationError("This study has no protocol, so nobody can take part in it.")
    study.status = status
    study.save(update_fields=["status"])
    audit(actor, "set_study_status", f"study:{study}", status=status)


def _check_plan(plan: ProtocolPlan) -> None:
    names = Counter(version.game.name for version in plan.games)
    if not names:
        raise ValidationError({"games": "Choose at least one game."})
    if repeated := [name for name, count in names.items() if count > 1]:
        problem = f"{repeated[0]} is chosen twice. Nobody can see it for the first time twice."
        raise ValidationError({"games": problem})
    if plan.practice_game and plan.practice_game.game.name in names:
        raise ValidationError({"practice_game": "The practice game cannot also be measured."})
    if plan.games_per_person is not None and not 1 <= plan.games_per_person <= len(names):
        problem = f"Games per person must be from 1 to {len(names)}, the number of games chosen."
        raise ValidationError({"games_per_person": problem})
