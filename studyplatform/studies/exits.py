"""Where a participant goes at the end, for their recruiter to know how it went."""

from studyplatform.studies.models import Cohort, Identifier, Participant
from studyplatform.studies.recruiters import Exit

__all__ = ["Exit", "exit_of", "exit_through"]


def exit_through(cohort: Cohort, outcome: str, external_id: str = "") -> Exit:
    """`outcome` is a participant's, or "turned_away"."""
    return cohort.recruiter.exit(cohort.exits.get(outcome, ""), external_id)


def exit_of(participant: Participant, *, completes: bool = False) -> Exit:
    """Someone who completed and has no address to go to gets the platform's own code.

    They keep that exit if they withdraw, since it is how they are paid. `completes` gives it to
    someone whose completion is about to be recorded.
    """
    known_as = Identifier.objects.filter(participant=participant).first()
    external_id = known_as.external_id if known_as else ""
    has_completed = completes or participant.completion_code
    outcome = Participant.Outcome.COMPLETED if has_completed else participant.outcome
    found = exit_through(participant.cohort, outcome, external_id)
    if participant.completion_code and not found.url:
        return Exit(code=participant.completion_code)
    return found
