"""Where a participant goes at the end, for their recruiter to know how it went."""

from studyplatform.studies.models import Cohort, Identifier, Participant
from studyplatform.studies.recruiters import Exit

__all__ = ["Exit", "exit_of", "exit_through"]


def exit_through(cohort: Cohort, outcome: str, external_id: str = "") -> Exit:
    """`outcome` is a participant's, or "turned_away"."""
    return cohort.recruiter.exit(cohort.exits.get(outcome, ""), external_id)


def exit_of(participant: Participant) -> Exit:
    """Someone who completed and has no address to go to gets the platform's own code."""
    known_as = Identifier.objects.filter(participant=participant).first()
    external_id = known_as.external_id if known_as else ""
    found = exit_through(participant.cohort, participant.outcome, external_id)
    if participant.completion_code and not found.url:
        return Exit(code=participant.completion_code)
    return found
