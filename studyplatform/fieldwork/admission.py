"""Lets people into a study."""

from django.db import transaction

from studyplatform.play.services import provenance
from studyplatform.studies.identity import Identity
from studyplatform.studies.models import Cohort, Participant, Protocol
from studyplatform.studies.services import people


class TurnedAway(Exception):
    """Nobody was enrolled. `notice` names the page that says why."""

    def __init__(self, notice: str) -> None:
        super().__init__(notice)
        self.notice = notice


@transaction.atomic
def join(
    cohort: Cohort, protocol: Protocol, identity: Identity, browser_token: str, *, blind: bool
) -> Participant:
    """Record consent: the first moment at which anything about a visitor is stored."""
    participant = people.enrol(cohort, protocol, identity, blind=blind)
    admit_browser(participant, browser_token)
    return participant


@transaction.atomic
def admit_browser(participant: Participant, browser_token: str) -> None:
    """Let a browser continue as this participant. What it has shown is new evidence."""
    participant.browsers.add(people.register_browser(browser_token))
    for run in participant.person.runs.filter(ended_at__isnull=False).order_by("pk"):
        provenance.review(run)
