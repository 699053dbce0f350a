from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from studyplatform.analysis.selection import excluded_by
from studyplatform.console.access import Scope
from studyplatform.console.forms.people import CohortFilter
from studyplatform.console.listing import holding
from studyplatform.play.models import EndReason, Run, Verdict

_SEARCH = "Run, participant or game"


class RunFilter(CohortFilter):
    q = forms.CharField(
        label=_SEARCH, required=False, widget=forms.SearchInput(attrs={"placeholder": _SEARCH})
    )
    verdict = forms.ChoiceField(choices=[("", "Any verdict"), *Verdict.choices], required=False)
    ending = forms.ChoiceField(choices=[("", "Any ending"), *EndReason.choices], required=False)
    excluded = forms.ChoiceField(
        choices=[
            ("", "Excluded or not"),
            ("rule", "Excluded by rule"),
            ("hand", "Excluded by hand"),
            ("withdrawn", "Withdrawn"),
        ],
        required=False,
    )

    def __init__(self, query: QueryDict, scope: Scope) -> None:
        super().__init__(query, scope)
        self.order_fields(["q", "cohort"])

    def runs(self) -> QuerySet[Run]:
        found, chosen = super().runs(), self.cleaned_data
        if verdict := chosen.get("verdict"):
            found = found.filter(verdict=verdict)
        if ending := chosen.get("ending"):
            found = found.filter(end_reason=ending)
        if kind := chosen.get("excluded"):
            found = excluded_by(found, kind)
        searched = ("token", "participant__pseudonym", "game_identifier", "source_id")
        return holding(found, chosen.get("q", ""), *searched)
