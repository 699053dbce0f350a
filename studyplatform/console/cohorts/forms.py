"""A cohort's form. It only gathers: CohortSpec says what is right."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.utils import timezone

from studyplatform.files import BadFile
from studyplatform.studies.roster import RosterColumn, read_ids, read_roster
from studyplatform.studies.spec.cohort import (
    MAX_INVITATIONS,
    MAX_SEATS,
    CohortKind,
    CohortSpec,
    Exits,
)
from studyplatform.studies.spec.mistakes import Mistakes, checked

_ENDINGS = {
    "completed": "Completed",
    "no_consent": "Did not consent",
    "screened_out": "Not eligible",
    "failed_check": "Failed the comprehension check",
    "incompatible_device": "Unsuitable device",
    "turned_away": "Turned away (full or closed)",
    "stopped": "Left early",
    "timed_out": "Timed out",
    "removed": "Ended by staff",
}
_RETURN = "Action on Prolific: Request a return."
_PROLIFIC_ACTIONS = dict.fromkeys(_ENDINGS, _RETURN) | {
    "completed": "Action on Prolific: Approve and pay, or Manually review.",
    "screened_out": "Action on Prolific: Screen out, with its fixed pay, or Request a return.",
}
_ONLINE = ("idle_minutes", *_ENDINGS)
_OWN_FIELDS = dict.fromkeys(CohortKind, _ONLINE) | {
    CohortKind.RECRUITER: ("id_parameter", *_ONLINE),
    CohortKind.LAB: ("seats",),
}
_SHARED_FIELDS = ("name", "quota", "opens_at", "closes_at", "time_zone")


@cache
def _zones() -> list[tuple[str, str]]:
    places = sorted(name for name in available_timezones() if "/" in name)
    return [(name, name.replace("_", " ")) for name in ("UTC", *places)]


def _moment(label: str, help_text: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    return forms.DateTimeField(label=label, required=False, widget=widget, help_text=help_text)


class CohortForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="For staff, and in the downloads.")
    quota = forms.IntegerField(
        min_value=1, required=False, help_text="How many may complete. Empty for no limit."
    )
    idle_minutes = forms.IntegerField(
        label="Free a seat after",
        min_value=1,
        initial=CohortSpec.model_fields["idle_minutes"].default,
        help_text="Minutes without a page or a move.",
    )
    seats = forms.IntegerField(
        label="Computers in the room",
        min_value=1,
        max_value=MAX_SEATS,
        help_text="Each gets a seat card.",
    )
    id_parameter = forms.CharField(
        max_length=40,
        help_text="The name under which the recruiter adds a person’s id to the link.",
    )
    opens_at = _moment("Opens", "Empty to open with the study.")
    closes_at = _moment("Closes", "Those who have joined can still finish.")
    time_zone = forms.ChoiceField(
        choices=_zones, initial="UTC", required=False, help_text="Of both dates."
    )

    def __init__(self, kind: CohortKind, data: Any, current: CohortSpec | None = None) -> None:
        initial = dict(current) | dict(current.exits) if current else {"name": kind.label}
        super().__init__(data, initial=initial)
        self.kind, self._current = kind, current
        for ending, label in _ENDINGS.items():
            self.fields[ending] = forms.CharField(label=label, required=False)
            self.fields[ending].widget.attrs.update(autocomplete="off", spellcheck="false")
            if kind == CohortKind.PROLIFIC:
                self.fields[ending].help_text = _PROLIFIC_ACTIONS[ending]
        for ending, code in kind.recruiter.default_exits.items():
            self.fields[ending].widget.attrs["placeholder"] = code
            self.fields[ending].help_text += f" Left empty, the code is {code}."
        if kind == CohortKind.SONA:
            self.fields["completed"].label = "Credit address"
        self.fields = {
            name: field
            for name, field in self.fields.items()
            if name in (*_SHARED_FIELDS, *_OWN_FIELDS[kind])
        }

    @property
    def other_endings(self) -> list[forms.BoundField]:
        return [self[name] for name in _ENDINGS if name in self.fields and name != "completed"]

    @property
    def shows_other_endings(self) -> bool:
        expected = self.kind in (CohortKind.PROLIFIC, CohortKind.RECRUITER)
        return expected or any(field.value() for field in self.other_endings)

    def full_clean(self) -> None:
        zone = self.data.get("time_zone", "")
        with timezone.override(zone if zone in dict(_zones()) else "UTC"):
            super().full_clean()

    def clean(self) -> None:
        given = {name: value for name, value in self.cleaned_data.items() if name != "time_zone"}
        exits = {name: given.pop(name) for name in Exits.model_fields if name in given}
        kept = self._current.model_dump() if self._current else {}
        try:
            self.spec = checked(CohortSpec, kept | given | {"kind": self.kind, "exits": exits})
        except Mistakes as mistakes:
            for mistake in mistakes.found:
                if (name := str(mistake.path[-1])) not in self.errors:
                    self.add_error(name if name in self.fields else None, mistake.cause)


MAX_ROSTER_BYTES = 10 * 2**20


class GenerateForm(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, max_value=MAX_INVITATIONS)


class RosterFileForm(forms.Form):
    roster = forms.FileField(
        label="Roster file",
        help_text="CSV or .xlsx, as it is. You see what was read before anything is stored.",
    )

    def clean_roster(self) -> list[RosterColumn]:
        upload = self.cleaned_data["roster"]
        if upload.size > MAX_ROSTER_BYTES:
            raise forms.ValidationError(f"A roster can be up to {MAX_ROSTER_BYTES // 2**20} MB.")
        try:
            return read_roster(upload.name, upload.read())
        except BadFile as error:
            raise forms.ValidationError(error.sentences) from None


class RosterIdsForm(forms.Form):
    ids = forms.CharField(label="Ids, one to a line", widget=forms.Textarea({"rows": 6}))

    def clean_ids(self) -> list[str]:
        lines = self.cleaned_data["ids"].splitlines()
        column = read_ids(lines)
        if faults := [each for each in column.left_out if not each.is_repeat]:
            raise forms.ValidationError(
                [f"Line {each.row}, “{each.value[:60]}”: {each.reason}." for each in faults[:20]]
            )
        return column.ids
