from django.urls import reverse

from studyplatform.studies.models import Cohort


def cohort_link(cohort: Cohort, base_url: str) -> str:
    """The link to hand out. A recruiter's id, if the cohort takes one, goes at its end."""
    link = base_url + reverse("portal:join", args=[cohort.token])
    return f"{link}?{cohort.id_parameter}=" if cohort.id_parameter else link
