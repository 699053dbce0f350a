from django import forms

from studyplatform.studies.spec.protocol import Device


class DeviceForm(forms.Form):
    """What the page's script found. Without the script nothing is found, so nothing passes."""

    browser = forms.BooleanField()
    connection = forms.BooleanField()
    keyboard = forms.BooleanField()
    width = forms.IntegerField()

    def meets(self, needs: Device) -> bool:
        self.fields["keyboard"].required = needs.needs_keyboard
        return self.is_valid() and self.cleaned_data["width"] >= (needs.minimum_width or 0)
