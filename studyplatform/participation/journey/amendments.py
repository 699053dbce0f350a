"""A participant's answer to a consent text that changed after they had joined."""

from django.db import transaction

from studyplatform.participation.departure import end_early, locked
from studyplatform.participation.places import locate
from studyplatform.studies.models import ConsentVersion, Participant
from studyplatform.studies.services import responses


@transaction.atomic
def accept_amendment(participant: Participant, text_read: ConsentVersion) -> None:
    """Agreement holds only for the text that was on the page."""
    participant = locked(participant)
    amended = locate(participant).amended
    if amended and amended.consent_version == text_read:
        responses.renew_consent(participant, amended)


@transaction.atomic
def decline_amendment(participant: Participant) -> None:
    participant = locked(participant)
    if locate(participant).amended:
        end_early(participant, Participant.Outcome.NO_CONSENT)
