"""Stores what participants say: their answers, and what they agree to after joining."""

from django.db import transaction
from django.utils import timezone

from studyplatform.studies.models import Answer, Participant, Protocol
from studyplatform.studies.sheets import Replies, Sheet


def store_answers(participant: Participant, sheet: Sheet, replies: Replies) -> None:
    Answer.objects.bulk_create(
        Answer(
            participant=participant,
            protocol=sheet.protocol,
            stage=sheet.stage,
            turn=sheet.turn,
            key=item.key,
            value=replies[item.key],
        )
        for item in sheet.items
    )


def confirm_screening(participant: Participant) -> None:
    unscreened = Participant.objects.filter(pk=participant.pk, screened_at=None)
    unscreened.update(screened_at=timezone.now())


@transaction.atomic
def renew_consent(participant: Participant, protocol: Protocol) -> None:
    """Replace the consent in force, and move the participant to the protocol that it is for."""
    participant.consents.filter(ended_at=None).update(ended_at=timezone.now())
    participant.consents.create(version_id=protocol.consent_version_id)
    participant.protocol = protocol
    participant.save(update_fields=["protocol"])
