"""A submission’s status on Prolific."""

from enum import StrEnum


class SubmissionStatus(StrEnum):
    RESERVED = "RESERVED"
    ACTIVE = "ACTIVE"
    AWAITING_REVIEW = "AWAITING REVIEW"
    APPROVED = "APPROVED"
    PARTIALLY_APPROVED = "PARTIALLY APPROVED"
    REJECTED = "REJECTED"
    RETURNED = "RETURNED"
    TIMED_OUT = "TIMED-OUT"
    SCREENED_OUT = "SCREENED OUT"
    UNKNOWN = "UNKNOWN"


APPROVALS = (SubmissionStatus.APPROVED, SubmissionStatus.PARTIALLY_APPROVED)


LAPSED = (
    SubmissionStatus.RETURNED,
    SubmissionStatus.TIMED_OUT,
)  # unpaid, though nobody decided against paying


OVER = (*LAPSED, SubmissionStatus.REJECTED, SubmissionStatus.SCREENED_OUT)
