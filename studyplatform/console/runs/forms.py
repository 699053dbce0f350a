from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils.text import get_text_list

from studyplatform.catalog.kinds import all_kinds
from studyplatform.console.access import Scope
from studyplatform.console.listing import holding
from studyplatform.console.monitor.forms import CohortFilter
from studyplatform.play.models import EndReason, Run, Verdict
from studyplatform.review.selection import Exclusion, left_out

_SEARCH = "Run, participant or game"
_ANY = "any"
_UNUSED = (Exclusion.FIRST, Exclusion.IMPORTED, Exclusion.NOT_BLIND)  # but by `baselines`’ options


def _kind_choices() -> list[tuple[str, str]]:
    plurals = {kind.name: f"{kind.noun}s" for kind in all_kinds()}
    choices = {"": get_text_list([*plurals.values()], "and")} | plurals
    return [(name, words.capitalize()) for name, words in choices.items()]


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
    kind = forms.ChoiceField(choices=_kind_choices, required=False)

    def __init__(self, query: QueryDict, scope: Scope) -> None:
        super().__init__(query, scope)
        self.order_fields(["q", "cohort"])
        if all(data.kind.has_baselines for data in scope.kinds):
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
            found = found.filter(kind=kind)
        search = chosen.get("q", "")
        # An imported id such as "r1" is part of many others, among which it would be lost.
        if search and (named := found.filter(Q(source_id=search) | Q(earlier_id=search))).exists():
            return named
        searched = ("token", "participant__pseudonym", "game_identifier", "source_id", "earlier_id")
        return holding(found, search, *searched)
