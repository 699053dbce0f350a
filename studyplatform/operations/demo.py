"""The ready study and the staff account that `demo` starts with."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings

from studyplatform.accounts.models import Staff
from studyplatform.catalog.services import add_bundled_games
from studyplatform.home import kept_secret
from studyplatform.studies.models import Cohort, Study
from studyplatform.studies.services.design import ProtocolPlan, create_study

SLUG = "demo"
USERNAME = "admin"


@dataclass(frozen=True)
class Demo:
    cohort: Cohort | None
    password: str | None  # none if staff have chosen their own


def prepare_demo() -> Demo:
    """Create what is missing, and keep whatever is there."""
    versions = add_bundled_games()
    study = Study.objects.filter(slug=SLUG).first()
    if study is None:
        plan = ProtocolPlan(
            games=[version for version in versions if not version.is_practice],
            practice_game=next(version for version in versions if version.is_practice),
            games_per_person=2,
            time_limit=timedelta(minutes=20),
        )
        study = create_study(slug=SLUG, title="Demo study", plan=plan, actor=None)
    return Demo(study.cohorts.filter(simulated=False).order_by("pk").first(), _prepare_staff())


def _prepare_staff() -> str | None:
    password = kept_secret(settings.HOME / "demo-password", length=10)
    staff = Staff.objects.filter(username=USERNAME).first()
    if staff is None:
        Staff.objects.create_superuser(USERNAME, "", password)
        return password
    return password if staff.check_password(password) else None
