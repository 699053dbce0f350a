from django.urls import reverse

from studyplatform.studies.models import Cohort, Invitation


def cohort_link(cohort: Cohort, base_url: str) -> str:
    """The link to hand out, with the recruiter's placeholders or room for an id at its end."""
    path = reverse("portal:join", args=[cohort.token])
    return base_url + path + cohort.recruiter.link_query(cohort.id_parameter)


def invitation_link(invitation: Invitation, base_url: str) -> str:
    return base_url + reverse("portal:invitation", args=[invitation.token])
