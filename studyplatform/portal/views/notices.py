from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from studyplatform.studies.exits import exit_through
from studyplatform.studies.models import Cohort


def notice(request: HttpRequest, name: str, status: int = 200, **context: object) -> HttpResponse:
    """A page that tells a visitor why they cannot go on, and what to do about it."""
    return render(request, f"portal/notices/{name}.html", context, status=status)


def turned_away(
    request: HttpRequest, name: str, cohort: Cohort, external_id: str = ""
) -> HttpResponse:
    """The notice that a TurnedAway names, with the way back to the cohort's recruiter."""
    way_out = exit_through(cohort, "turned_away", external_id)
    return notice(request, name, cohort=cohort, exit=way_out)
