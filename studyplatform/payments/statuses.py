"""A submission’s status on Prolific."""

from enum import StrEnum


class Status(StrEnum):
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


APPROVALS = (Status.APPROVED, Status.PARTIALLY_APPROVED)


LAPSED = (Status.RETURNED, Status.TIMED_OUT)  # unpaid, though nobody decided against paying


OVER = (*LAPSED, Status.REJECTED, Status.SCREENED_OUT)
