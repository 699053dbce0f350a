"""Row locks. Take a cohort before a participant, and a participant before their study."""

from studyplatform.studies.models import Cohort


def locked_cohort(cohort_id: int) -> Cohort:
    """The cohort as it is now. Nobody else takes one of its seats until the transaction ends."""
    return Cohort.objects.select_for_update(no_key=True).get(pk=cohort_id)
