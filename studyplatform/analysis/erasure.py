"""Takes runs out of what analysis has stored about them."""

from django.db import transaction
from django.utils import timezone

from studyplatform.analysis.models import Release
from studyplatform.analysis.releases.queries import releases_holding
from studyplatform.studies.models import Participant, Study


@transaction.atomic
def discard_baselines(study: Study, *, simulated: bool) -> None:
    """A stored table names its runs. The scheduled job finds it missing, and makes another."""
    tables = study.baseline_tables.filter(simulated=simulated)
    # The table before its rows, as in the job that may be replacing them this moment.
    if tables.select_for_update().first():
        tables.delete()


def unlink_from_releases(participant: Participant) -> list[Release]:
    """Returns the releases that held them. Call it under the study's lock.

    Each keeps its document, in which their counts are already linked to nobody.
    """
    releases = list(releases_holding(participant))
    for release in releases:
        runs, _ = release.runs.filter(run__participant=participant).delete()
        release.erased_runs += runs
        release.erased_participants += 1
        release.last_erasure_on = timezone.now().date()
        release.save(update_fields=["erased_runs", "erased_participants", "last_erasure_on"])
    return releases
