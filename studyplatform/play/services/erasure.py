"""The only deletion of real runs that were played here."""

from django.db import transaction
from django.db.models import Q, QuerySet

from studyplatform.play.models import BrowserExposure, Run
from studyplatform.studies.models import Participant


@transaction.atomic
def erase_runs(participant: Participant) -> None:
    """Delete a participant's runs with their logs, and the record of which browser showed them.

    The person's own exposures stay, so that a later study never takes a repeat for a first run.
    A socket that holds one of the runs is told within a second that it is over.
    """
    # Locked first, so that no action is committed between deleting the log and deleting its run.
    locked = participant.runs.select_for_update().order_by("pk").values_list("pk", flat=True)
    Run.objects.filter(pk__in=list(locked)).delete()
    played_elsewhere = Run.objects.filter(person_id=participant.person_id).values("game_name")
    shown = BrowserExposure.objects.filter(person_id=participant.person_id)
    shown.exclude(game_name__in=played_elsewhere).delete()


def copies_of(originals: QuerySet[Run]) -> QuerySet[Run]:
    """These runs as they came back in imports, directly or through any number of other copies."""
    found = newest = _is_copy_of(originals)
    # A copy names only the two runs before it, and only one if it came by a public dataset.
    while further := list(
        Run.objects.filter(_is_copy_of(Run.objects.filter(newest)))
        .exclude(found)
        .values_list("pk", flat=True)
    ):
        newest = Q(pk__in=further)
        found |= newest
    return Run.objects.filter(found)


def _is_copy_of(runs: QuerySet[Run]) -> Q:
    tokens = runs.values("token")
    return Q(participant=None) & (Q(source_id__in=tokens) | Q(earlier_id__in=tokens))
