"""Freezes protocols."""

from django.db import transaction

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.catalog.queries import find_game_version
from studyplatform.catalog.task_sets import add_tutorial
from studyplatform.studies.consent_form import consent_text
from studyplatform.studies.models import ConsentVersion, Protocol, ProtocolGame, Study
from studyplatform.studies.pool import content_mistakes, with_exact_games
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.spec.mistakes import Mistakes
from studyplatform.studies.spec.protocol import ProtocolSpec
from studyplatform.studies.task_pool import chosen_tasks


@transaction.atomic
def freeze_protocol(study: Study, spec: ProtocolSpec, *, actor: Staff | None) -> Protocol:
    """The study's next version. Its consent is a new version only if the text differs."""
    if mistakes := content_mistakes(spec):
        raise Mistakes(mistakes)
    spec = with_exact_games(spec).with_fitting_texts()
    pool = [find_game_version(identifier) for identifier in spec.games.pool]
    practice = find_game_version(spec.games.practice) if pool and spec.games.practice else None
    tasks = chosen_tasks(spec.tasks)
    previous = current_protocol(study)
    protocol = Protocol.objects.create(
        study=study,
        version=previous.version + 1 if previous else 1,
        consent_version=_consent_version(study, consent_text(spec)),
        document=spec.model_dump(mode="json"),
        practice_game=practice,
        tutorial=add_tutorial() if tasks and spec.tasks.tutorial else None,
        task_count=len(tasks),
    )
    ProtocolGame.objects.bulk_create(
        ProtocolGame(protocol=protocol, game_version=game, seed=spec.games.seed) for game in pool
    )
    ProtocolGame.objects.bulk_create(
        ProtocolGame(protocol=protocol, game_version_id=task.version_id, task_id=task.task_id)
        for task in tasks
    )
    audit(actor, "freeze_protocol", f"study:{study}", version=protocol.version)
    return protocol


def _consent_version(study: Study, text: str) -> ConsentVersion:
    last = study.consent_versions.order_by("version").last()
    if last and last.text == text:
        return last
    return study.consent_versions.create(version=last.version + 1 if last else 1, text=text)
