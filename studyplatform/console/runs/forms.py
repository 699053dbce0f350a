from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict

from studyplatform.console.access import Scope
from studyplatform.console.listing import holding
from studyplatform.console.monitor.forms import CohortFilter
from studyplatform.play.models import EndReason, Run, Verdict
from studyplatform.review.selection import Exclusion, left_out

_SEARCH = "Run, participant or game"
_ANY = "any"
_UNUSED = (Exclusion.FIRST, Exclusion.IMPORTED, Exclusion.NOT_BLIND)  # but by `baselines`’ options


class RunFilter(CohortFilter):
    q = forms.CharField(
        label=_SEARCH, required=False, widget=forms.SearchInput(attrs={"placeholder": _SEARCH})
    )
    verdict = forms.ChoiceField(choices=[("", "Any verdict"), *Verdict.choices], required=False)
    ending = forms.ChoiceField(choices=[("", "Any ending"), *EndReason.choices], required=False)
    excluded = forms.ChoiceField(
        choices=[
            ("", "Left out or not"),
            (_ANY, "Left out, for any reason"),
            ("rule", "Excluded by rule"),
            ("hand", "Excluded by hand"),
            ("One reason", [(each.value, each.label) for each in Exclusion if each not in _UNUSED]),
        ],
        required=False,
    )
    kind = forms.ChoiceField(
        choices=[("", "Games and tasks"), ("game", "Games"), ("task", "Tasks")], required=False
    )

    def __init__(self, query: QueryDict, scope: Scope) -> None:
        super().__init__(query, scope)
        self.order_fields(["q", "cohort"])
        if not scope.has_tasks:
            del self.fields["kind"]

    def runs(self) -> QuerySet[Run]:
        found, chosen = super().runs(), self.cleaned_data
        if verdict := chosen.get("verdict"):
            found = found.filter(verdict=verdict)
        if ending := chosen.get("ending"):
            found = found.filter(end_reason=ending)
        if why := chosen.get("excluded"):
            found = left_out(found, "" if why == _ANY else why)
        if kind := chosen.get("kind"):
            found = found.filter(trials__isnull=kind == "game")
        search = chosen.get("q", "")
        # An imported id such as "r1" is part of many others, among which it would be lost.
        if search and (named := found.filter(Q(source_id=search) | Q(earlier_id=search))).exists():
            return named
        searched = ("token", "participant__pseudonym", "game_identifier", "source_id", "earlier_id")
        return holding(found, search, *searched)
