"""Turns a sheet of questions into a form. Which answers are accepted stays on the server."""

from collections.abc import Sequence

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from studyplatform.play.models import RuleDescription
from studyplatform.studies.sheets import Replies, Sheet
from studyplatform.studies.spec.protocol import Device, ProtocolSpec
from studyplatform.studies.spec.questions import Check, Kind, Question

MAX_CHARACTERS = 2000


class WrittenField(forms.CharField):
    """A participant's own words."""

    default_error_messages = {"required": gettext_lazy("Please write something here.")}

    def to_python(self, value: object) -> str | None:
        # A browser counts a line break as one character, and then sends two.
        text = super().to_python(value)
        return text and text.replace("\r\n", "\n")


class ReportForm(forms.Form):
    text = WrittenField(max_length=MAX_CHARACTERS)


class DescriptionForm(forms.Form):
    text = WrittenField(
        max_length=RuleDescription.MAX_LENGTH, required=False, widget=forms.Textarea({"rows": 4})
    )


class DeviceForm(forms.Form):
    """What the page's script found. Without the script nothing is found, so nothing passes."""

    browser = forms.BooleanField()
    connection = forms.BooleanField()
    keyboard = forms.BooleanField()
    width = forms.IntegerField()

    def meets(self, needs: Device) -> bool:
        self.fields["keyboard"].required = needs.needs_keyboard
        return self.is_valid() and self.cleaned_data["width"] >= (needs.minimum_width or 0)


_LARGEST_NUMBER = 10**12


class SheetForm(forms.Form):
    def __init__(self, sheet: Sheet, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="")
        self.sheet = sheet
        for item in sheet.items:
            self.fields[field_name(item)] = _field(item)

    def rows(self) -> list[tuple[Check | Question, forms.BoundField]]:
        return [(item, self[field_name(item)]) for item in self.sheet.items]

    def replies(self) -> Replies:
        given = {item.key: self.cleaned_data[field_name(item)] for item in self.sheet.items}
        # So that someone who typed 31 is not exported as 31.0.
        return {
            key: int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in given.items()
        }


class AfterGameForm(SheetForm):
    def __init__(self, sheet: Sheet, data: QueryDict | None, *, is_task: bool = False) -> None:
        super().__init__(sheet, data)
        self.fields["played_before"] = forms.TypedChoiceField(
            label=_("Had you seen that task before?")
            if is_task
            else _("Had you played that game before?"),
            choices=[("no", _("No, it was new to me")), ("yes", _("Yes, I had"))],
            coerce=lambda answer: answer == "yes",
            error_messages=_choice_errors(),
        )


def field_name(item: Check | Question) -> str:
    """Prefixed, so that no researcher's key can clash with a page's own fields."""
    return f"answer-{item.key}"


def passing_values(spec: ProtocolSpec) -> dict[str, list[str]]:
    """What each check's field must send to pass. For simulated participants only."""
    return {
        field_name(check): [str(check.options.index(answer)) for answer in check.accepted]
        for check in (*spec.eligibility, *spec.comprehension)
    }


def _field(item: Check | Question) -> forms.Field:
    if isinstance(item, Check):
        return _choice(item.text, item.options, required=True)
    match item.kind:
        case Kind.CHOICE:
            return _choice(item.text, item.options, required=item.required)
        case Kind.SCALE:
            points = range(item.minimum or 0, (item.maximum or 0) + 1)
            return _choice(item.text, points, required=item.required)
        case Kind.NUMBER:
            return _number(item)
        case Kind.TEXT:
            return WrittenField(
                label=item.text,
                required=item.required,
                max_length=MAX_CHARACTERS,
                empty_value=None,
                widget=forms.Textarea({"rows": 3, "dir": "auto"}),
                help_text=_("Please leave out personal details."),
            )


def _choice(label: str, options: Sequence[str | int], *, required: bool) -> forms.Field:
    """Options travel as their positions, which no browser alters on the way."""
    return forms.TypedChoiceField(
        label=label,
        required=required,
        choices=[(str(position), str(option)) for position, option in enumerate(options)],
        coerce=lambda position: options[int(position)],
        empty_value=None,
        error_messages=_choice_errors(),
    )


def _choice_errors() -> dict[str, str]:
    return dict.fromkeys(("required", "invalid_choice"), _("Please choose one of these."))


def _number(question: Question) -> forms.Field:
    bounds = {"low": question.minimum, "high": question.maximum}
    match question.minimum, question.maximum:
        case None, None:
            hint = ""
        case _, None:
            hint = _("%(low)d or more.") % bounds
        case None, _:
            hint = _("%(high)d or less.") % bounds
        case _:
            hint = _("From %(low)d to %(high)d.") % bounds
    return forms.FloatField(
        label=question.text,
        required=question.required,
        min_value=question.minimum,
        max_value=question.maximum,
        validators=[MinValueValidator(-_LARGEST_NUMBER), MaxValueValidator(_LARGEST_NUMBER)],
        help_text=hint,
        error_messages=dict.fromkeys(("required", "invalid"), _("Please enter a number.")),
    )
