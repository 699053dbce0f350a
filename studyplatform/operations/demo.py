"""What `demo` starts with: a study to take part in, a simulated one to look at, and an account."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.catalog.services import add_bundled_games, set_visibility
from studyplatform.fieldwork import rehearsal
from studyplatform.home import kept_secret
from studyplatform.studies.models import Cohort, Study
from studyplatform.studies.services.design import ProtocolPlan, create_study, set_study_status

SLUG = "demo"
SIMULATED_SLUG = "demo-simulated"
SIMULATED_PARTICIPANTS = 200
USERNAME = "admin"
_TIME_LIMIT = timedelta(minutes=20)


@dataclass(frozen=True)
class Demo:
    cohort: Cohort | None
    password: str | None  # none if staff have chosen their own
    still_to_simulate: int


def prepare_demo() -> Demo:
    """Create what is missing, and keep whatever is there."""
    known = set(Game.objects.values_list("name", flat=True))
    versions = add_bundled_games()
    games = [version for version in versions if not version.is_practice]
    for version in games:
        if version.game.name not in known:  # otherwise its visibility is the operator's choice
            set_visibility(version.game, Game.Visibility.PUBLIC, actor=None)
    study = Study.objects.filter(slug=SLUG).first()
    if study is None:
        practice = next(version for version in versions if version.is_practice)
        plan = ProtocolPlan(
            games=games, practice_game=practice, games_per_person=2, time_limit=_TIME_LIMIT
        )
        study = create_study(slug=SLUG, title="Demo study", plan=plan, actor=None)
    cohort = study.cohorts.filter(simulated=False).order_by("pk").first()
    return Demo(cohort, _prepare_staff(), _prepare_simulated_study(games))


@transaction.atomic
def _prepare_simulated_study(games: list[GameVersion]) -> int:
    """Returns how many simulated participants it still lacks."""
    study = Study.objects.filter(slug=SIMULATED_SLUG).first()
    if study is None:
        plan = ProtocolPlan(games=games, games_per_person=2, time_limit=_TIME_LIMIT)
        title = "Simulated study: programs, not people"
        study = create_study(slug=SIMULATED_SLUG, title=title, plan=plan, actor=None)
        set_study_status(study, Study.Status.CLOSED, actor=None)
        rehearsal.simulated_cohort(study)
    cohort = study.cohorts.filter(simulated=True).first()
    if cohort is None:  # `simulate --remove` took it away, and it stays away
        return 0
    rehearsal.end_simulated_runs(study)  # those that the last stop cut short
    return max(0, SIMULATED_PARTICIPANTS - cohort.participants.count())


def _prepare_staff() -> str | None:
    password = kept_secret(settings.HOME / "demo-password", length=10)
    staff = Staff.objects.filter(username=USERNAME).first()
    if staff is None:
        Staff.objects.create_superuser(USERNAME, "", password)
        return password
    return password if staff.check_password(password) else None
