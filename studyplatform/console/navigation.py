"""A study's tabs. They only show the way: each view checks the role for itself."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse

from studyplatform.studies.models import Role, Study
from studyplatform.studies.spec.cohort import CohortKind

_READERS = (Role.ADMIN, Role.RESEARCHER)
_TABS = [
    ("study", "Overview", _READERS),
    ("protocol", "Protocol", _READERS),
    ("cohorts", "Cohorts", (Role.ADMIN,)),
    ("rooms", "Lab", (Role.ADMIN, Role.PROCTOR)),
    ("monitor", "Monitor", _READERS),
    ("participants", "Participants", _READERS),
    ("runs", "Runs", _READERS),
    ("results", "Results", _READERS),
    ("payment", "Payment", (Role.ADMIN,)),
    ("team", "Team", (Role.ADMIN,)),
]


@dataclass(frozen=True)
class Tab:
    label: str
    path: str
    is_current: bool


def tabs_of(request: HttpRequest, study: Study, role: Role) -> list[Tab]:
    has_rooms = study.cohorts.filter(kind=CohortKind.LAB).exists()
    paths = {}
    for name, label, roles in _TABS:
        if role in roles and (name != "rooms" or has_rooms):
            try:
                paths[label] = reverse(f"console:{name}", args=[study.slug])
            except NoReverseMatch:
                continue
    here = max((path for path in paths.values() if request.path.startswith(path)), default="")
    return [Tab(label, path, path == here) for label, path in paths.items()]
