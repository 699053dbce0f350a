"""Freezes protocols."""

from collections import Counter

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.catalog.models import GameVersion
from studyplatform.catalog.queries import find_game_version
from studyplatform.studies.consent_form import consent_text
from studyplatform.studies.models import ConsentVersion, Protocol, ProtocolGame, Study
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.spec.protocol import ProtocolSpec


@transaction.atomic
def freeze_protocol(study: Study, spec: ProtocolSpec, *, actor: Staff | None) -> Protocol:
    """The study's next version. Its consent is a new version only if the text differs."""
    pool = [find_game_version(name) for name in spec.games.pool]
    practice = find_game_version(spec.games.practice) if spec.games.practice else None
    _check_games(pool, practice, spec.games.per_person)
    exact = {
        "pool": tuple(version.identifier for version in pool),
        "practice": practice.identifier if practice else None,
    }
    spec = spec.model_copy(update={"games": spec.games.model_copy(update=exact)})
    previous = current_protocol(study)
    protocol = Protocol.objects.create(
        study=study,
        version=previous.version + 1 if previous else 1,
        consent_version=_consent_version(study, consent_text(spec)),
        document=spec.model_dump(mode="json"),
        practice_game=practice,
    )
    ProtocolGame.objects.bulk_create(
        ProtocolGame(protocol=protocol, game_version=game, seed=spec.games.seed) for game in pool
    )
    audit(actor, "freeze_protocol", f"study:{study}", version=protocol.version)
    return protocol


def _consent_version(study: Study, text: str) -> ConsentVersion:
    last = study.consent_versions.order_by("version").last()
    if last and last.text == text:
        return last
    return study.consent_versions.create(version=last.version + 1 if last else 1, text=text)


def _check_games(
    pool: list[GameVersion], practice: GameVersion | None, per_person: int | None
) -> None:
    names = Counter(version.game.name for version in pool)
    if not names:
        raise ValidationError({"games": "Choose at least one game."})
    if repeated := [name for name, count in names.items() if count > 1]:
        problem = f"{repeated[0]} is chosen twice. Nobody can see it for the first time twice."
        raise ValidationError({"games": problem})
    if practice and practice.game.name in names:
        raise ValidationError({"practice_game": "The practice game cannot also be measured."})
    if per_person is not None and per_person > len(names):
        problem = f"Games per person must be from 1 to {len(names)}, the number of games chosen."
        raise ValidationError({"games_per_person": problem})
