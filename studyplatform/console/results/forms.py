from typing import Any

from django import forms
from django.http import QueryDict

from studyplatform.results.charts.kinds import Choices
from studyplatform.results.planner import WIDEST_MARGIN
from studyplatform.scoring.baselines import Rule


class ChoicesForm(forms.Form):
    """What the address of a results page or of a chart may choose. A bad value is left out."""

    rule = forms.ChoiceField(choices=[(rule, rule.label) for rule in Rule], required=False)
    game = forms.CharField(required=False)
    seed = forms.IntegerField(min_value=0, required=False)
    level = forms.IntegerField(min_value=1, required=False)
    log = forms.BooleanField(required=False)
    by = forms.CharField(required=False)
    reference = forms.CharField(required=False)
    margin = forms.IntegerField(min_value=1, max_value=WIDEST_MARGIN, required=False)
    set = forms.CharField(required=False)
    trials = forms.IntegerField(min_value=1, required=False)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        self.full_clean()

    @property
    def chosen_rule(self) -> Rule:
        return Rule(self.cleaned_data.get("rule") or Rule.UPPER_MEDIAN)

    @property
    def choices(self) -> Choices:
        given: dict[str, Any] = {
            name: value
            for name, value in self.cleaned_data.items()
            if name != "rule" and value not in (None, "")
        }
        return Choices(**given)

    @property
    def problems(self) -> list[str]:
        return [f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items()]
