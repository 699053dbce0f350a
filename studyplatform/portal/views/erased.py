"""A request holds no lock on its participant, so an erasure can take their rows from under it."""

from collections.abc import Callable

from django.http import HttpResponse

from studyplatform.studies.models import Participant


def unless_erased(
    participant: Participant | None, answer: Callable[[Participant], HttpResponse]
) -> HttpResponse | None:
    """Their answer, or None if there is no such participant, or no longer."""
    if participant is None:
        return None
    participant_id = participant.pk
    try:
        return answer(participant)
    except Exception:  # a missing row shows as a failed lookup, a broken constraint or a None
        if Participant.objects.filter(pk=participant_id).exists():
            raise
        return None
