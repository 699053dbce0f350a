from django import forms
from django.utils.translation import gettext_lazy as _

MAX_CHARACTERS = 2000


class WrittenField(forms.CharField):
    """A participant's own words."""

    default_error_messages = {"required": _("Please write something here.")}

    def to_python(self, value: object) -> str | None:
        # A browser counts a line break as one character, and then sends two.
        text = super().to_python(value)
        return text and text.replace("\r\n", "\n")


class ReportForm(forms.Form):
    text = WrittenField(max_length=MAX_CHARACTERS)
