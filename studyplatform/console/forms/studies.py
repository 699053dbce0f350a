from datetime import timedelta
from typing import Any

from django import forms

from studyplatform.catalog.queries import game_versions
from studyplatform.studies.services.design import ProtocolPlan
from studyplatform.studies.wording import default_text

_ID_PARAMETER_HELP = (
    "If a recruiter adds each person's id to the link, the name of that parameter, such as "
    "PROLIFIC_PID. They are then known in any browser. Leave it empty for an open link."
)


def _text_field(name: str, help_text: str) -> forms.CharField:
    return forms.CharField(
        initial=lambda: default_text(name),
        max_length=50_000,
        help_text=help_text,
        widget=forms.Textarea({"rows": 12}),
    )


class StudyForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="For staff. Participants never see it.")
    slug = forms.SlugField(max_length=60, help_text="Its name in addresses and commands.")
    games = forms.ModelMultipleChoiceField(
        game_versions(), error_messages={"required": "Choose at least one game."}
    )
    practice_game = forms.ModelChoiceField(
        game_versions(),
        required=False,
        empty_label="No practice",
        help_text="Played first, and never counted.",
    )
    games_per_person = forms.IntegerField(
        min_value=1, required=False, help_text="Empty for all of the chosen games."
    )
    minutes = forms.IntegerField(
        label="Minutes per game",
        min_value=1,
        max_value=1440,
        initial=30,
        required=False,
        help_text="Empty for no limit.",
    )
    action_cap = forms.IntegerField(
        label="Actions per game",
        min_value=1,
        max_value=1_000_000,
        required=False,
        help_text="Empty for no cap. Participants are never shown it.",
    )
    id_parameter = forms.CharField(max_length=40, required=False, help_text=_ID_PARAMETER_HELP)
    consent = _text_field("consent", "Add your institution, ethics reference and a contact.")
    instructions = _text_field("instructions", "Say nothing of what is being measured.")
    debrief = _text_field("debrief", "Offered to everyone who finishes, stops or declines.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        versions = list(game_versions())
        self.measurable = [version for version in versions if not version.is_practice]
        practice = [version.pk for version in versions if version.is_practice]
        self.initial["practice_game"] = max(practice, default=None)

    def plan(self) -> ProtocolPlan:
        data = self.cleaned_data
        return ProtocolPlan(
            games=list(data["games"]),
            practice_game=data["practice_game"],
            games_per_person=data["games_per_person"],
            time_limit=timedelta(minutes=data["minutes"]) if data["minutes"] else None,
            action_cap=data["action_cap"],
            consent=data["consent"],
            instructions=data["instructions"],
            debrief=data["debrief"],
        )


class CohortForm(forms.Form):
    name = forms.CharField(max_length=100)
    id_parameter = forms.CharField(max_length=40, required=False, help_text=_ID_PARAMETER_HELP)
