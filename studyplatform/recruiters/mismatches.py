"""Where Prolific's record of someone differs from ours."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db import models

from studyplatform.payments.statuses import APPROVALS, OVER, Status
from studyplatform.recruiters.prolific_export import Entry
from studyplatform.studies.models import Participant

_HANDED_IN = (*APPROVALS, Status.AWAITING_REVIEW)
_NO_CODE = ("", "NOCODE", "NO CODE", "NO_CODE")
_APPROVED_AFTER = timedelta(days=21)


class Kind(models.TextChoices):
    """In the order in which they need attention."""

    AWAITING = "awaiting", "Not completed here, but awaiting review there"
    NOT_ACCEPTED = "not_accepted", "Completed here, but not paid in full there"
    PAID_TWICE = "paid_twice", "Approved there, and their reward is in a batch here"
    UNFINISHED = "unfinished", "Not completed here, but paid in full there"
    NOT_KNOWN = "not_known", "Not known here"
    MISSING = "missing", "Missing there"
    WRONG_CODE = "wrong_code", "Wrong completion code"
    NO_CODE = "no_code", "Completed here, but gave no code"
    WITHDRAWN = "withdrawn", "Withdrew here, but not returned there"
    OTHER_COHORT = "other_cohort", "Joined through another cohort"
    ODD_STATUS = "odd_status", "No known status"
    NEVER_JOINED = "never_joined", "Not known here, and not handed in there"


ADVICE = {
    Kind.AWAITING: "Unless you act, Prolific pays them the full reward after 21 days. Request a "
    "return or approve them there, and give their code an action so that it does not recur.",
    Kind.NOT_ACCEPTED: "They did it all, so they have earned the base. Approve them on Prolific. "
    "If they returned or timed out there, the Payment tab can also pay it as a bonus.",
    Kind.PAID_TWICE: "If that batch is still unused, cancel it, or they get the reward twice.",
    Kind.UNFINISHED: "An approval is final. If you did not mean it, check that their code has an "
    "action on Prolific.",
    Kind.NOT_KNOWN: "Nobody with this id consented. Check that this is the right export, and that "
    "no spreadsheet has turned the id into a number.",
    Kind.MISSING: "The export lacks their latest submission. It may be older than their visit, "
    "or they may have had the link from elsewhere.",
    Kind.WRONG_CODE: "They completed the study, so the work is valid whatever they typed.",
    Kind.NO_CODE: "They completed the study, so the work is valid.",
    Kind.WITHDRAWN: "Their records stay out of the research. They keep what they earned.",
    Kind.OTHER_COHORT: "Nothing changes for them. Reconcile that cohort with its own export.",
    Kind.ODD_STATUS: "Nothing changes for them. Look the submission up on Prolific.",
    Kind.NEVER_JOINED: "This is usual: they left before consenting.",
}


@dataclass(frozen=True)
class Mismatch:
    kind: Kind
    participant: Participant | None
    entry: Entry

    @property
    def decide_by(self) -> datetime | None:
        """When Prolific could first approve it unasked: they handed in after they began."""
        if self.entry.started:
            return datetime.fromtimestamp(self.entry.started, UTC) + _APPROVED_AFTER
        return self.participant.joined_at + _APPROVED_AFTER if self.participant else None


def of_stranger(entry: Entry, codes: dict[str, str], *, is_erased: bool) -> Kind | None:
    """With no participant to compare, only the code says how they ended."""
    not_completed = {code.upper() for ending, code in codes.items() if ending != "completed"}
    if (entry.code or "").upper() in not_completed:
        return _of_unfinished(entry)
    if is_erased:
        return None
    return Kind.NOT_KNOWN if entry.status in _HANDED_IN else Kind.NEVER_JOINED


def of_participant(participant: Participant, entry: Entry, codes: dict[str, str]) -> Kind | None:
    """`codes` are the cohort's completion codes, by ending."""
    status = entry.status
    if not status:
        return Kind.MISSING
    if status not in Status or status == Status.UNKNOWN:
        return Kind.ODD_STATUS
    if not participant.completion_code:
        still_open = participant.withdrawn_at and status == Status.ACTIVE
        return Kind.WITHDRAWN if still_open else _of_unfinished(entry)
    if status in (*OVER, Status.PARTIALLY_APPROVED):
        return Kind.NOT_ACCEPTED
    if participant.withdrawn_at:
        return Kind.WITHDRAWN
    given = (entry.code or "").upper()
    expected = (codes.get("completed") or participant.completion_code, participant.completion_code)
    if status not in _HANDED_IN or entry.code is None or given in map(str.upper, expected):
        return None
    return Kind.NO_CODE if given in _NO_CODE else Kind.WRONG_CODE


def _of_unfinished(entry: Entry) -> Kind | None:
    """Whatever their code: the right one pays in full too, if it has no action on Prolific."""
    kinds: dict[str, Kind] = {
        Status.AWAITING_REVIEW: Kind.AWAITING,
        Status.APPROVED: Kind.UNFINISHED,
    }
    return kinds.get(entry.status)
