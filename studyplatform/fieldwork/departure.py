"""Ends a participation before its time."""

from django.db import transaction

from studyplatform.play.models import EndReason
from studyplatform.play.services import runs
from studyplatform.studies.models import Participant
from studyplatform.studies.services import people


@transaction.atomic
def end_early(participant: Participant, outcome: Participant.Outcome) -> None:
    """Ends any open run and frees the seat. An ending stands, unless it was a time-out."""
    locked(participant)
    timed_out = outcome == Participant.Outcome.TIMED_OUT
    for run_id in participant.runs.filter(ended_at=None).values_list("pk", flat=True):
        runs.end_run(run_id, EndReason.ABANDONED if timed_out else EndReason.STOPPED)
    people.finish(participant, outcome)


def locked(participant: Participant) -> Participant:
    """The participant as they are now, held until the transaction ends."""
    rows = Participant.objects.select_for_update(of=["self"], no_key=True)
    return rows.select_related("protocol", "person").get(pk=participant.pk)
