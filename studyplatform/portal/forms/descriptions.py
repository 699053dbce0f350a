from django import forms

from studyplatform.play.models import RuleDescription
from studyplatform.portal.forms.reports import WrittenField


class DescriptionForm(forms.Form):
    text = WrittenField(
        max_length=RuleDescription.MAX_LENGTH, required=False, widget=forms.Textarea({"rows": 4})
    )
