"""One question or check of a protocol."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.forms import BoundField
from django.http import QueryDict

from studyplatform.console.forms.protocol import SpecForm
from studyplatform.studies.spec.mistakes import checked
from studyplatform.studies.spec.questions import Check, Kind, Question, When, suggest_key

WHEN_LABELS = {
    When.BEFORE: "Before the games",
    When.AFTER_GAME: "After each game",
    When.AFTER_TASK: "After each task",
    When.END: "At the end",
}
_FIELDS_OF = {
    Kind.CHOICE: {"options"},
    Kind.SCALE: {"minimum", "maximum", "low_label", "high_label"},
    Kind.NUMBER: {"minimum", "maximum"},
    Kind.TEXT: set(),
}
_FEWEST_ROWS, _SPARE_ROWS, _MOST_ROWS = 4, 2, 50


class _AskedForm(SpecForm):
    text = forms.CharField(label="Question")
    key = forms.CharField(
        required=False, help_text="Its name in the data. Leave it empty to have one made up."
    )
    taken: Collection[str] = ()

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"]
        if key in self.taken:
            raise forms.ValidationError("Another question has this key.")
        return key or suggest_key(self.cleaned_data.get("text", ""), self.taken)


class QuestionForm(_AskedForm):
    when = forms.ChoiceField(label="Asked", choices=list(WHEN_LABELS.items()))
    options = forms.CharField(widget=forms.Textarea({"rows": 6}), help_text="One on each line.")
    minimum = forms.IntegerField(required=False)
    maximum = forms.IntegerField(required=False)
    low_label = forms.CharField(label="Label at the minimum", required=False)
    high_label = forms.CharField(label="Label at the maximum", required=False)
    required = forms.BooleanField(label="An answer is required", required=False)

    def __init__(self, data: QueryDict | None, kind: Kind, initial: dict[str, Any]) -> None:
        scale = {"minimum": 1, "maximum": 7} if kind == Kind.SCALE else {}
        options = "\n".join(initial.get("options", ()))
        super().__init__(data, initial={"required": True} | scale | initial | {"options": options})
        self.kind = kind
        for name in set().union(*_FIELDS_OF.values()) - _FIELDS_OF[kind]:
            del self.fields[name]

    def fields_of_its_kind(self) -> list[BoundField]:
        return [field for field in self if field.name in _FIELDS_OF[self.kind]]

    def clean_options(self) -> list[str]:
        return [line for line in self.cleaned_data["options"].split("\n") if line.strip()]

    def question(self) -> Question:
        return checked(Question, self.cleaned_data | {"kind": self.kind})


class CheckForm(_AskedForm):
    """Each option is a row: its text, and whether it is accepted."""

    def __init__(self, data: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=dict(initial))
        options = initial.get("options", ())
        sent = sum(name.startswith("option_") for name in data or ())
        wanted = sent + _SPARE_ROWS * ("more" in data) if data else len(options) + _SPARE_ROWS
        self._rows = range(1, min(max(wanted, _FEWEST_ROWS), _MOST_ROWS) + 1)
        for row in self._rows:
            self.fields[f"option_{row}"] = forms.CharField(
                label=f"Option {row}", required=False, max_length=500
            )
            self.fields[f"accept_{row}"] = forms.BooleanField(required=False)
        for row, option in enumerate(options, start=1):
            self.initial[f"option_{row}"] = option
            self.initial[f"accept_{row}"] = option in initial["accepted"]

    def rows(self) -> list[tuple[BoundField, BoundField]]:
        return [(self[f"option_{row}"], self[f"accept_{row}"]) for row in self._rows]

    def question(self) -> Check:
        data = self.cleaned_data
        rows = [(data[text.name], data[tick.name]) for text, tick in self.rows()]
        options = [option for option, _ in rows if option]
        accepted = [option for option, is_accepted in rows if option and is_accepted]
        values = {"key": data["key"], "text": data["text"]}
        return checked(Check, values | {"options": options, "accepted": accepted})
