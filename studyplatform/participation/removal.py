"""Staff end people's participation."""

from itertools import filterfalse

from django.db import transaction
from django.db.models import QuerySet

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.participation.departure import end_early, locked
from studyplatform.studies.models import Participant, Study
from studyplatform.studies.services.rights import has_left_for_good


def end_participation(
    study: Study, participants: QuerySet[Participant], *, actor: Staff | None
) -> int:
    """Returns how many had not finished. A transaction each, so that other players never wait."""
    unfinished = filterfalse(has_left_for_good, participants.filter(study=study).order_by("pk"))
    return sum(_end(study, participant, actor) for participant in unfinished)


@transaction.atomic
def _end(study: Study, participant: Participant, actor: Staff | None) -> bool:
    try:
        if has_left_for_good(locked(participant)):
            return False
    except Participant.DoesNotExist:  # erased meanwhile
        return False
    end_early(participant, Participant.Outcome.REMOVED)
    audit(actor, "end_participation", f"study:{study}", participant=participant.pseudonym)
    return True
