"""The editor's settings. A field is named for its key in the spec, which holds the rules."""

import re
from collections.abc import Collection
from copy import deepcopy
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.forms import BoundField
from django.http import QueryDict

from studyplatform.accounts.models import Staff
from studyplatform.studies.models import Study
from studyplatform.studies.pool import choosable_games, pool_mistakes
from studyplatform.studies.spec.mistakes import Mistakes, checked
from studyplatform.studies.spec.protocol import Games, ProtocolSpec, Tasks, usual_trials
from studyplatform.studies.spec.questions import QUESTION_KINDS, Check, Question, When, suggest_key
from studyplatform.studies.task_pool import choosable_sets, task_mistakes


class SpecForm(forms.Form):
    def add_refusal(self, error: ValidationError) -> None:
        """Put each mistake beside the field that it is about."""
        if not isinstance(error, Mistakes):
            self.add_error(None, error.messages)
            return
        for mistake in error.found:
            fields = (key for key in reversed(mistake.path) if key in self.fields)
            self.add_error(next(map(str, fields), None), mistake.cause)


class SettingsForm(SpecForm):
    part: ClassVar[str]

    def __init__(self, data: Any, spec: ProtocolSpec, study: Study, staff: Staff) -> None:
        super().__init__(data, initial=self.values_in(spec))

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    @classmethod
    def values_in(cls, spec: ProtocolSpec) -> dict[str, Any]:
        return {key: getattr(getattr(spec, cls.part), key) for key in cls.base_fields}


def _line(label: str, help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False)


def _prose(label: str, help_text: str) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, widget=forms.Textarea({"rows": 16}))


def _whole(label: str, help_text: str = "", *, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, required=required)


def _tick(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class _Minutes(forms.FloatField):
    def prepare_value(self, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


def _money(label: str, help_text: str = "", *, required: bool = True) -> forms.DecimalField:
    # Without a minimum, a browser counts its steps from the last amount, even a refused one.
    return forms.DecimalField(
        label=label, help_text=help_text, min_value=0, decimal_places=2, required=required
    )


class ConsentForm(SettingsForm):
    part = "consent"
    institution = _line("Institution", "Who is responsible for the study.")
    ethics_reference = _line("Ethics reference", "The board and its approval number.")
    contact = _line("Contact", "Where participants can send questions.")
    minimum_age = _whole("Minimum age", required=True)
    retention_days = _whole(
        "Days to keep identifiers", "From when someone finishes. Pay them first.", required=True
    )
    text = _prose("Consent text", "In Markdown. The form below is composed from it.")


class DeviceForm(SettingsForm):
    part = "device"
    minimum_width = _whole("Minimum screen width", "In CSS pixels. 800 rules out phones.")
    needs_keyboard = _tick("Needs a keyboard")


class InstructionsForm(SettingsForm):
    part = "texts"
    instructions = _prose("Instructions", "In Markdown. Say nothing of what is being measured.")


class DebriefForm(SettingsForm):
    part = "texts"
    debrief = _prose("Debrief", "In Markdown.")


class GamesForm(SettingsForm):
    part = "games"
    pool = forms.MultipleChoiceField(label="Game pool", required=False)
    practice = forms.TypedChoiceField(
        label="Practice game",
        required=False,
        empty_value=None,
        help_text="Played first, with no limits, and never counted.",
    )
    per_person = _whole("Games per person", "Empty for the whole pool.")
    seed = _whole("Seed", "Runs under different seeds are never pooled.", required=True)

    def __init__(self, data: Any, spec: ProtocolSpec, study: Study, staff: Staff) -> None:
        super().__init__(data, spec, study, staff)
        offered = choosable_games(study, staff)
        versions = sorted(offered, key=lambda version: (version.game.name, version.pk))
        newest = {version.game.name: version for version in versions}
        shown = [v for v in versions if v in newest.values() or v.identifier in spec.games.names]
        self._pool_before = spec.games.pool
        self.tiles = [v for v in shown if not v.is_practice or v.identifier in spec.games.pool]
        self._offer("pool", [(version.identifier,) * 2 for version in versions])
        self._offer("practice", [("", "No practice"), *((v.identifier,) * 2 for v in shown)])

    def clean_pool(self) -> tuple[str, ...]:
        """In their earlier order, so that saving an untouched page changes nothing."""
        chosen = self.cleaned_data["pool"]
        return tuple(dict.fromkeys([*(g for g in self._pool_before if g in chosen), *chosen]))

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["pool"]:
            for mistake in pool_mistakes(Games.model_construct(**self.cleaned_data)):
                self.add_refusal(Mistakes([mistake]))


class LimitsForm(SettingsForm):
    part = "games"
    soft_minutes = _Minutes(
        label="Soft limit, in minutes", required=False, help_text="They are invited to move on."
    )
    hard_minutes = _Minutes(
        label="Hard limit, in minutes", required=False, help_text="The game ends."
    )
    action_cap = _whole("Action cap", "Participants are never shown it.")
    target_first_runs = _whole("Target of valid first runs", "For each game in the pool.")
    close_at_target = _tick("Close the study when every game reaches its target")
    target_participants = _whole(
        "Target of participants",
        "Results are marked provisional until this many have a run that counts.",
        required=True,
    )


class _Ids(forms.CharField):
    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, tuple) else value

    def clean(self, value: Any) -> tuple[str, ...]:
        pieces = re.split(r"[,;\t\r\n]", super().clean(value))
        return tuple(dict.fromkeys(filter(None, map(str.strip, pieces))))


class TasksForm(SettingsForm):
    part = "tasks"
    set = forms.TypedChoiceField(label="Task set", required=False, empty_value=None)
    per_person = _whole("Tasks per person", "Empty for all of them.")
    trials = _whole(
        "Trials per test input", "Empty for the usual: 2 in a set named for ARC-AGI-2, or else 3."
    )
    soft_minutes = _Minutes(
        label="Soft limit, in minutes", required=False, help_text="They are invited to move on."
    )
    hard_minutes = _Minutes(
        label="Hard limit, in minutes", required=False, help_text="The task ends unsolved."
    )
    target_first_runs = _whole("Target of valid first runs", "For each task.")
    close_at_target = _tick("Close the study when every task reaches its target")
    tutorial = _tick("Begin with the tutorial", "An easy task with no clock, never counted.")
    ask_rule = _tick(
        "Ask for the rule in their own words", "Before the first feedback, and again at the end."
    )
    before_games = _tick("Put the tasks before the games", "If the protocol has both.")
    only = _Ids(
        label="Only these tasks",
        required=False,
        help_text="Their ids, with commas or line breaks between. Empty for the whole set.",
    )

    def __init__(self, data: Any, spec: ProtocolSpec, study: Study, staff: Staff) -> None:
        super().__init__(data, spec, study, staff)
        sets = choosable_sets(study, staff).annotate(size=Count("tasks"))
        self.has_sets = bool(sets)
        self._offer("set", [("", "No tasks"), *((s.name, f"{s} ({s.size:,})") for s in sets)])
        if spec.tasks.trials == usual_trials(spec.tasks.set):
            self.initial["trials"] = None  # so that it follows a change of set

    def clean(self) -> None:
        if not self.errors:
            if self.cleaned_data["trials"] is None:
                self.cleaned_data["trials"] = usual_trials(self.cleaned_data["set"])
            self.add_refusal(Mistakes(task_mistakes(Tasks.model_construct(**self.cleaned_data))))


class PayForm(SettingsForm):
    part = "pay"
    currency = forms.CharField(label="Currency", help_text="Such as USD, GBP or EUR.")
    base = _money("Base fee", "For completing the study.")
    per_game = _money("Bonus per game", "For each game completed.")
    per_level = _money("Bonus per level", "For each level completed.")
    per_task = _money("Bonus per task", "For each task solved.")
    expected_minutes = _whole("Expected minutes", "For the whole study.")
    minimum_hourly = _money("Minimum per hour", "Prolific’s is £6 or $8.", required=False)

    def clean_currency(self) -> str:
        return str(self.cleaned_data["currency"]).upper()


class ExclusionsForm(SettingsForm):
    part = "exclusions"
    not_blind = _tick(
        "Leave out those who knew the purpose", "They had seen a debrief or the arcade."
    )
    unfinished = _tick(
        "Leave out those who did not complete the study",
        "People who struggle leave more often, so this can flatter the baselines.",
    )
    flags = forms.MultipleChoiceField(
        label="Leave out those flagged for",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=[
            ("inhuman_timing", "Inhuman timing"),
            ("tab_hidden", "Long spells with the tab hidden"),
            ("shared_browser", "A shared browser"),
        ],
        help_text="Flags that rest on how well someone played never exclude by rule: "
        "that would select on the outcome.",
    )


WHEN_LABELS = {
    When.BEFORE: "Before the games",
    When.AFTER_GAME: "After each game",
    When.AFTER_TASK: "After each task",
    When.END: "At the end",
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
    required = forms.BooleanField(label="An answer is required", required=False)

    def __init__(self, data: QueryDict | None, kind: str, initial: dict[str, Any]) -> None:
        super().__init__(data, initial={"required": True} | initial)
        self.kind = kind
        self.fields |= deepcopy(QUESTION_KINDS[kind].settings)

    def fields_of_its_kind(self) -> list[BoundField]:
        return [self[name] for name in QUESTION_KINDS[self.kind].settings]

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
