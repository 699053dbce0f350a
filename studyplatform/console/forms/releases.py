from django import forms

from studyplatform.analysis.models.releases import MAX_NAME_LENGTH
from studyplatform.scoring.baselines import Rule


class ReleaseForm(forms.Form):
    name = forms.CharField(
        max_length=MAX_NAME_LENGTH, help_text="Such as v1. It cannot be changed."
    )
    rule = forms.TypedChoiceField(
        choices=[(rule.value, rule.label.capitalize()) for rule in Rule],
        coerce=Rule,
        help_text="The upper median is ARC Prize’s rule.",
    )
