"""Which of someone's submissions speaks for them."""

from collections.abc import Sequence

from studyplatform.fieldwork.payment.prolific_export import Entry, Status
from studyplatform.studies.models import Submission

_OVER = {Status.REJECTED, Status.RETURNED, Status.TIMED_OUT, Status.SCREENED_OUT}


def history(exported: Sequence[Entry], stored: Sequence[Submission]) -> list[Entry]:
    """One person's submissions, oldest first. One that no export has listed has no status."""
    listed = {entry.submission_id: entry for entry in exported}
    seen_here = []
    for submission in stored:
        key = submission.external_id.casefold()
        known = Entry(key, "", submission.status, seconds=submission.seconds_taken)
        entry = listed.pop(key, known)
        seen_here.append(known if _is_outdated(entry.status, known.status) else entry)
    # One that never reached this server came, as a rule, before the one that did.
    entries = [*listed.values(), *seen_here]
    if all(entry.started for entry in entries):
        entries.sort(key=lambda entry: entry.started or 0)
    return entries


def decisive(entries: Sequence[Entry]) -> Entry:
    """An approved one, else the latest that is live, else the latest."""
    approved = [entry for entry in entries if entry.status == Status.APPROVED]
    live = [entry for entry in entries if entry.status and entry.status not in _OVER]
    return (approved or live or entries)[-1]


def _is_outdated(exported: str, stored: str) -> bool:
    """An older export, brought in after a newer one, must not turn the clock back."""
    if exported == stored:
        return False
    if exported == Status.ACTIVE:
        return bool(stored)
    if exported == Status.AWAITING_REVIEW and stored in (Status.REJECTED, Status.RETURNED):
        return True
    return stored == Status.APPROVED
