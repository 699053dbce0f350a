"""Which of someone's submissions speaks for them."""

from collections.abc import Sequence

from studyplatform.payments.statuses import APPROVALS, OVER, Status
from studyplatform.recruiters.prolific_export import Entry
from studyplatform.studies.models import Submission


def history(exported: Sequence[Entry], stored: Sequence[Submission]) -> list[Entry]:
    """One person's submissions, oldest first. One that no export has listed has no status."""
    listed = {entry.submission_id: entry for entry in exported}
    seen_here = []
    for submission in stored:
        key = submission.external_id.casefold()
        known = Entry(key, "", submission.status, seconds=submission.seconds_taken)
        entry = listed.pop(key, known)
        seen_here.append(known if is_outdated(entry.status, known.status) else entry)
    # One that never reached this server came, as a rule, before the one that did.
    entries = [*listed.values(), *seen_here]
    if all(entry.started for entry in entries):
        entries.sort(key=lambda entry: entry.started or 0)
    return entries


def decisive(entries: Sequence[Entry]) -> Entry:
    """An approved one, else the latest that is live, else the latest."""
    approved = [entry for entry in entries if entry.status in APPROVALS]
    live = [entry for entry in entries if entry.status and entry.status not in OVER]
    return (approved or live or entries)[-1]


def is_outdated(exported: str, stored: str) -> bool:
    """An older export, brought in after a newer one, must not turn the clock back."""
    if exported == stored or not stored or stored == Status.UNKNOWN:
        return False
    match exported:
        case Status.UNKNOWN | Status.RESERVED:
            return True
        case Status.ACTIVE:
            return stored != Status.RESERVED
        case Status.AWAITING_REVIEW:  # Prolific can reopen a submission that timed out
            return stored not in (Status.RESERVED, Status.ACTIVE, Status.TIMED_OUT)
    return stored in APPROVALS and exported != Status.APPROVED
