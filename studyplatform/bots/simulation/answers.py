"""How a simulated participant fills in a form: checks correctly, and the rest at random."""

import random
from collections.abc import Mapping, Sequence

from studyplatform.bots.page import Control, Form

type Accepted = Mapping[str, Sequence[str]]  # by field: the values that pass its check

WORKING_DEVICE = {"browser": "true", "connection": "true", "keyboard": "true", "width": "4000"}
_SKIPS_OPTIONAL = 0.3
_SPAN_OF_NUMBERS = 100  # where a question leaves an end open


def fill_in(form: Form, accepted: Accepted, chance: random.Random) -> dict[str, str]:
    return {
        name: chance.choice(accepted[name]) if name in accepted else _make_up(control, chance)
        for name, control in form.controls.items()
    }


def _make_up(control: Control, chance: random.Random) -> str:
    if not control.required and chance.random() < _SKIPS_OPTIONAL:
        return ""
    if control.kind == "radio":
        return chance.choice(control.options)
    if control.kind == "number":
        low, high = control.minimum, control.maximum
        if low is None:
            low = 0 if high is None else high - _SPAN_OF_NUMBERS
        return str(chance.randint(low, low + _SPAN_OF_NUMBERS if high is None else high))
    return "A simulated answer."
