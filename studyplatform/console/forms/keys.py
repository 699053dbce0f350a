from typing import Any

from django import forms

from studyplatform.agents.games import offered_releases, reference_to
from studyplatform.agents.models import ApiKey
from studyplatform.agents.models.keys import DEFAULT_RATE
from studyplatform.agents.services.keys import MAX_CUT_OFF, MAX_NAME_LENGTH, Terms
from studyplatform.analysis.models import Release
from studyplatform.catalog.models import Game
from studyplatform.catalog.queries import game_versions


class _ReleaseField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Release) -> str:
        return reference_to(obj)


class TermsForm(forms.Form):
    rate = forms.IntegerField(
        label="Requests a minute",
        min_value=0,
        max_value=2**31 - 1,
        initial=DEFAULT_RATE,
        help_text="0 is no limit. The toolkit does not retry when it is over the limit.",
    )
    release = _ReleaseField(
        offered_releases(),
        label="Baselines",
        required=False,
        empty_label="The games’ own",
        help_text="Or a release, once it has been offered to agents on its own page.",
    )
    cut_off = forms.FloatField(
        label="Cut-off",
        required=False,
        min_value=1,
        max_value=MAX_CUT_OFF,
        help_text="Ends a run at this multiple of a level’s baseline, such as 5. Empty for none.",
    )
    grants = forms.ModelMultipleChoiceField(
        Game.objects.filter(
            visibility=Game.Visibility.HELD_OUT, pk__in=game_versions().values("game")
        ).order_by("name"),
        label="Held-out games that it may play",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Its agent will see their frames. Every key has the other games.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self["grants"].subwidgets:
            del self.fields["grants"]

    @staticmethod
    def initial_for(key: ApiKey) -> dict[str, object]:
        return {
            "rate": key.rate,
            "release": key.release_id,
            "cut_off": key.cut_off and f"{key.cut_off:g}",
            "grants": list(key.grants.all()),
        }

    def terms(self) -> Terms:
        data = self.cleaned_data
        return Terms(data["rate"], data["cut_off"], data["release"], list(data.get("grants", ())))


class NewKeyForm(TermsForm):
    name = forms.CharField(
        max_length=MAX_NAME_LENGTH, help_text="Whose it is, as leaderboards show it."
    )
    field_order = ["name"]
