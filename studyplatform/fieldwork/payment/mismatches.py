"""Where Prolific's record of someone differs from ours."""

from dataclasses import dataclass

from django.db import models

from studyplatform.fieldwork.payment.prolific_export import Entry, Status
from studyplatform.studies.models import Participant

_HANDED_IN = (Status.APPROVED, Status.AWAITING_REVIEW)
_NO_CODE = ("", "NOCODE", "NO CODE", "NO_CODE")


class Kind(models.TextChoices):
    """In the order in which they need attention."""

    NOT_ACCEPTED = "not_accepted", "Completed here, but timed out, rejected or screened out there"
    UNFINISHED = "unfinished", "Approved or awaiting review there, but not completed here"
    NOT_KNOWN = "not_known", "Not known here"
    MISSING = "missing", "Missing there"
    WRONG_CODE = "wrong_code", "Wrong completion code"
    NO_CODE = "no_code", "Completed here, but gave no code"
    WITHDRAWN = "withdrawn", "Withdrew here, but not returned there"
    OTHER_COHORT = "other_cohort", "Joined through another cohort"
    ODD_STATUS = "odd_status", "A status that is not known here"
    NEVER_JOINED = "never_joined", "Not known here, and not handed in there"


ADVICE = {
    Kind.NOT_ACCEPTED: "They did it all. Their bonus is filed; see that they get the base too.",
    Kind.UNFINISHED: "Look at their timeline before you approve or query the submission.",
    Kind.NOT_KNOWN: "Nobody with this id consented. Check that this is the right export, and that "
    "no spreadsheet has turned the id into a number.",
    Kind.MISSING: "The export lacks their latest submission. It may be older than their visit, "
    "or they may have had the link from elsewhere.",
    Kind.WRONG_CODE: "They completed the study, so the work is valid whatever they typed.",
    Kind.NO_CODE: "They completed the study, so the work is valid.",
    Kind.WITHDRAWN: "Their records stay out of the research. They keep what they earned.",
    Kind.OTHER_COHORT: "Nothing changes for them. Reconcile that cohort with its own export.",
    Kind.ODD_STATUS: "Nothing changes for them.",
    Kind.NEVER_JOINED: "This is usual: they left before consenting.",
}


@dataclass(frozen=True)
class Mismatch:
    kind: Kind
    participant: Participant | None
    entry: Entry


def of_stranger(entry: Entry) -> Kind:
    return Kind.NOT_KNOWN if entry.status in _HANDED_IN else Kind.NEVER_JOINED


def of_participant(participant: Participant, entry: Entry, codes: dict[str, str]) -> Kind | None:
    """`codes` are the cohort's completion codes, by outcome."""
    status, outcome = entry.status, participant.outcome
    if not status:
        return Kind.MISSING
    if status not in Status:
        return Kind.ODD_STATUS
    if outcome == Participant.Outcome.WITHDRAWN:
        return Kind.WITHDRAWN if status in (*_HANDED_IN, Status.ACTIVE) else None
    given = (entry.code or "").upper()
    expected = {code.upper() for code in (codes.get(outcome), participant.completion_code) if code}
    if outcome != Participant.Outcome.COMPLETED:
        return Kind.UNFINISHED if status in _HANDED_IN and given not in expected else None
    if status in (Status.TIMED_OUT, Status.REJECTED, Status.SCREENED_OUT):
        return Kind.NOT_ACCEPTED
    if status not in _HANDED_IN or entry.code is None or given in expected:
        return None
    return Kind.NO_CODE if given in _NO_CODE else Kind.WRONG_CODE
