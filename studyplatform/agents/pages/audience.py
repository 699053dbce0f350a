"""Who is looking. Every limit on what the pages about scores show is decided here."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.text import get_text_list

from studyplatform.accounts.models import Staff
from studyplatform.agents.models import Scorecard
from studyplatform.catalog.models import Game
from studyplatform.catalog.queries import game_versions
from studyplatform.datasets.exports.extract import Extract
from studyplatform.play.models import Run
from studyplatform.results.formats import counted
from studyplatform.results.models import Release, ReleasedRun
from studyplatform.scoring.scores import ScoreRule
from studyplatform.studies.models import ProtocolGame
from studyplatform.studies.queries import studies_read_by

MASK = "***"
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
# Not within a word. JSON that is itself inside a string still has its escapes, such as `\n`.
_WORD_START = r"(?:(?<![a-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"


def may_see_scores(staff: Staff) -> bool:
    return staff.is_designer or studies_read_by(staff).exists()


@dataclass(frozen=True)
class Audience:
    """It remembers which games are hidden, so each request has its own."""

    namespace: str  # both sites give their routes the same names
    frame: str  # the template that a page extends
    staff: Staff | None = None  # none for the public

    @property
    def sees_everything(self) -> bool:
        return bool(self.staff and self.staff.is_designer)

    def cards(self) -> QuerySet[Scorecard]:
        if self.staff is None:
            return Scorecard.objects.filter(published=True)
        if self.sees_everything:
            return Scorecard.objects.all()
        return Scorecard.objects.filter(release__study__in=studies_read_by(self.staff))

    def card(self, token: str) -> Scorecard:
        cards = self.cards().select_related("key", "release__study").defer("release__document")
        return get_object_or_404(cards, token=token)

    def may_see(self, identifier: str) -> bool:
        """A game's name, its own figures and its replays. Any other is only part of a total."""
        return self.sees_everything or identifier in self._visible

    def named(self, identifiers: Sequence[str]) -> str:
        names = [each for each in identifiers if self.may_see(each)]
        if hidden := len(identifiers) - len(names):
            names.append(
                f"{counted(hidden, 'game')} that {'is' if hidden == 1 else 'are'} not public"
            )
        return get_text_list(names, "and")

    def masked(self, text: str) -> str:
        """What an agent or staff wrote, without the names of hidden games."""
        return self._hidden_names.sub(MASK, text) if self._hidden_names else text

    def masked_json(self, document: str) -> str:
        def mask(found: re.Match[str]) -> str:
            return json.dumps(self.masked(json.loads(found[0])))

        return _JSON_STRING.sub(mask, document) if self._hidden_names else document

    @cached_property
    def _visible(self) -> set[str]:
        known = Q(game__visibility=Game.Visibility.PUBLIC)
        if self.staff:
            studies = studies_read_by(self.staff)
            pools = ProtocolGame.objects.filter(protocol__study__in=studies)
            # Anyone on a team can import runs under any id, which must not open a held-out game.
            runs = Run.objects.filter(study__in=studies, game_version=OuterRef("pk"))
            known |= Q(pk__in=pools.values("game_version"))
            known |= Q(Exists(runs), game__visibility=Game.Visibility.STUDY_ONLY)
        return set(game_versions().filter(known).values_list("identifier", flat=True))

    @cached_property
    def _hidden_names(self) -> re.Pattern[str] | None:
        if self.sees_everything:
            return None
        hidden, visible = set[str](), set[str]()
        for names in game_versions().values_list("identifier", "game__name", "title"):
            (visible if self.may_see(names[0]) else hidden).update(map(str.lower, names))
        words = "|".join(map(re.escape, sorted(hidden - visible - {""}, key=len, reverse=True)))
        return re.compile(f"{_WORD_START}(?:{words})(?![a-z0-9])", re.I) if words else None

    def is_on_team(self, release: Release) -> bool:
        return bool(self.staff and studies_read_by(self.staff).filter(pk=release.study_id).exists())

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


def staff_audience(staff: Staff) -> Audience:
    return Audience("console", "console/scores/page.html", staff)


def chosen_rule(request: HttpRequest) -> ScoreRule:
    """Anything unknown means the official rule. Pages name the one that they used."""
    asked_for = request.GET.get("rule", "")
    return ScoreRule(asked_for) if asked_for in ScoreRule else ScoreRule.RHAE
