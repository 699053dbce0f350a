from django.db.models import QuerySet

from studyplatform.accounts.models import Staff
from studyplatform.studies.identity import Identity, hash_browser_token
from studyplatform.studies.models import Participant, Protocol, Study


class UnknownStudy(LookupError):
    pass


def studies_for(staff: Staff) -> QuerySet[Study]:
    """The one place that decides which studies a member of staff may see."""
    return Study.objects.all() if staff.is_active and staff.is_staff else Study.objects.none()


def find_study(slug: str) -> Study:
    try:
        return Study.objects.get(slug=slug)
    except Study.DoesNotExist:
        known = ", ".join(Study.objects.order_by("slug").values_list("slug", flat=True))
        hint = f"The studies are: {known}." if known else "There are no studies yet."
        raise UnknownStudy(f"There is no study {slug!r}. {hint}") from None


def current_protocol(study: Study) -> Protocol | None:
    return study.protocols.select_related("consent_version").order_by("version").last()


def participants_in_browser(browser_token: str) -> QuerySet[Participant]:
    """The participants whose pages this browser may open."""
    return Participant.objects.filter(browsers__key_hash=hash_browser_token(browser_token))


def find_participant(study: Study, identity: Identity) -> Participant | None:
    return study.participants.filter(person__key_hash=identity.key_hash).first()
