"""Figures on the scale of people and items, as pages write them."""

from django import template

from studyplatform.results.formats import signed, span
from studyplatform.scoring.abilities import Figure

register = template.Library()


@register.filter
def value(figure: Figure) -> str:
    return signed(figure.value)


@register.filter
def ends(figure: Figure) -> str:
    return span(figure, signed)
