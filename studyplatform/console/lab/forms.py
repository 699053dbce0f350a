from typing import Any

from django import forms
from django.db.models import QuerySet

from studyplatform.studies.identity import MAX_ROSTER_ID
from studyplatform.studies.models import Seat


class NoteForm(forms.Form):
    text = forms.CharField(
        label="What happened?",
        max_length=2000,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Researchers read these notes. Leave out names and other personal details.",
    )


class SeatForm(forms.Form):
    """Names one of the given seats by its number."""

    seat = forms.ModelChoiceField(
        Seat.objects.none(),
        to_field_name="number",
        error_messages={"invalid_choice": "That seat is not free. Choose another."},
    )

    def __init__(self, seats: QuerySet[Seat], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["seat"].queryset = seats  # type: ignore[attr-defined]


class RosterIdForm(forms.Form):
    roster_id = forms.CharField(
        max_length=MAX_ROSTER_ID, error_messages={"required": "Enter the roster id."}
    )


class FreeSeatForm(SeatForm):
    """What the board showed at that seat."""

    reservation_id = forms.IntegerField(min_value=0, max_value=2**62)
    is_reading = forms.BooleanField(required=False)
