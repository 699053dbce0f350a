from django import forms


class PlayedBeforeForm(forms.Form):
    run = forms.SlugField()
    played_before = forms.TypedChoiceField(
        choices=[("no", "no"), ("yes", "yes")], coerce=lambda answer: answer == "yes"
    )


class ReportForm(forms.Form):
    text = forms.CharField(max_length=2000)
