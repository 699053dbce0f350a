"""The top bar and a study's tabs. They only show the way: each view checks the role for itself."""

from collections.abc import Callable
from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from studyplatform.accounts.models import Staff
from studyplatform.agents.pages.audience import may_see_scores
from studyplatform.studies.models import Role, Study
from studyplatform.studies.queries import lab_rooms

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
    has_rooms = lab_rooms(study).exists()
    places = [
        (label, reverse(f"console:{name}", args=[study.slug]))
        for name, label, roles in _TABS
        if role in roles and (name != "rooms" or has_rooms)
    ]
    return _marked(request, places)


def top_bar(request: HttpRequest) -> dict[str, Callable[[], list[Tab]]]:
    """A context processor. It is lazy, so a participant's page never reads the session."""

    def sections() -> list[Tab]:
        staff = request.user
        if not (isinstance(staff, Staff) and staff.is_staff):
            return []
        offered = [
            ("console:studies", "Studies", True),
            ("console:games", "Games", staff.is_designer),
            ("console:task_sets", "Tasks", staff.is_designer),
            ("console:leaderboard", "Scores", may_see_scores(staff)),
            ("portal:arcade", "Arcade", staff.is_designer),
            ("console:staff", "Staff", staff.is_superuser),
            ("console:keys", "API keys", staff.is_superuser),
            ("console:audit_log", "Audit log", staff.is_superuser),
            ("console:account", staff.username, True),
        ]
        return _marked(request, [(label, reverse(name)) for name, label, may in offered if may])

    return {"top_bar": sections}


def _marked(request: HttpRequest, places: list[tuple[str, str]]) -> list[Tab]:
    here = max((path for _, path in places if request.path.startswith(path)), default="")
    return [Tab(label, path, path == here) for label, path in places]
