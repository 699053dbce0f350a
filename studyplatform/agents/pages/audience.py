"""Who is looking. Every limit on what the pages about scores show is decided here."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from studyplatform.accounts.models import Staff
from studyplatform.agents.models import Scorecard
from studyplatform.analysis.exports.extract import Extract
from studyplatform.analysis.models import Release, ReleasedRun
from studyplatform.catalog.models import Game
from studyplatform.scoring.scores import ScoreRule
from studyplatform.studies.models import Role
from studyplatform.studies.queries import role_of


@dataclass(frozen=True)
class Audience:
    namespace: str  # both sites give their routes the same names
    frame: str  # the template that a page extends
    staff: Staff | None = None  # a designer, who may see every game; none for the public

    def cards(self) -> QuerySet[Scorecard]:
        return Scorecard.objects.all() if self.staff else Scorecard.objects.filter(published=True)

    def card(self, token: str) -> Scorecard:
        cards = self.cards().select_related("key", "release__study").defer("release__document")
        return get_object_or_404(cards, token=token)

    def may_name(self, visibility: str) -> bool:
        """Such games, each with its totals."""
        return bool(self.staff) or visibility != Game.Visibility.HELD_OUT

    def may_open(self, visibility: str) -> bool:
        """Such games' levels, frames and replays."""
        return bool(self.staff) or visibility == Game.Visibility.PUBLIC

    def is_on_team(self, release: Release) -> bool:
        role = role_of(self.staff, release.study) if self.staff else None
        return role in (Role.ADMIN, Role.RESEARCHER)

    def human_runs(self, release: Release | None) -> QuerySet[ReleasedRun]:
        """Those that it counted. Outside its team, only those permitted for public release."""
        if release is None:
            return ReleasedRun.objects.none()
        extract = Extract(release.study, release.simulated, public=not self.is_on_team(release))
        return release.runs.filter(exclusion="", run__in=extract.runs())

    def url(self, name: str, *args: object) -> str:
        return reverse(f"{self.namespace}:{name}", args=args)

    def render(self, request: HttpRequest, page: str, context: dict[str, Any]) -> HttpResponse:
        shared = {
            "audience": self,
            "routes": f"{self.namespace}:",
            "rule": chosen_rule(request),
            "rules": list(ScoreRule),
        }
        return render(request, f"scores/{page}.html", shared | context)


def chosen_rule(request: HttpRequest) -> ScoreRule:
    """Anything unknown means the official rule. Pages name the one that they used."""
    asked_for = request.GET.get("rule", "")
    return ScoreRule(asked_for) if asked_for in ScoreRule else ScoreRule.RHAE
