"""Figures on the scale of people and items, as pages write them."""

from collections.abc import Callable

from django import template

from studyplatform.results.formats import chance, count, signed, span
from studyplatform.scoring.abilities import Figure

register = template.Library()


_WRITERS: dict[str, Callable[[float], str]] = {
    "scale": signed,
    "chance": chance,
    "actions": lambda actions: count(round(actions)),
}


@register.filter
def value(figure: Figure, unit: str = "scale") -> str:
    return _WRITERS[unit](figure.value)


@register.filter
def ends(figure: Figure, unit: str = "scale") -> str:
    return span(figure, _WRITERS[unit])
