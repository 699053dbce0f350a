"""How figures about scores are written."""

from collections.abc import Sequence

from django import template
from django.utils.html import format_html

from studyplatform.agents.models import Scorecard
from studyplatform.agents.pages.audience import Audience
from studyplatform.results.formats import MISSING, span
from studyplatform.scoring.baselines import Interval
from studyplatform.scoring.cards import NoPopulation

register = template.Library()


@register.filter
def score(value: float | None) -> str:
    """Never 0 unless it is so."""
    if value is None:
        return format_html('<span class="remark">{}</span>', "no baseline")
    return "<0.01%" if 0 < value < 0.005 else f"{value:,.2f}%"


@register.filter
def interval(value: Interval | None) -> str:
    return span(value, "{:,.2f}".format)


@register.filter
def figure(value: float | None, decimals: int = 0) -> str:
    return MISSING if value is None else f"{value:,.{decimals}f}"


@register.filter
def is_for_the_rule(why_no_population: str) -> bool:
    return why_no_population == NoPopulation.RULE


@register.filter
def whose(card: Scorecard) -> str:
    return "Simulated players’" if card.is_against_simulated else "People’s"


@register.filter
def named(identifiers: Sequence[str], audience: Audience) -> str:
    return audience.named(identifiers)


@register.filter
def masked(text: object, audience: Audience) -> str:
    """For all that an agent or staff wrote, since any of it may name a game."""
    return audience.masked(str(text))


@register.filter
def signed(points: float) -> str:
    """A difference of two scores."""
    return f"{points:+z,.2f}".replace("-", "\N{MINUS SIGN}") if points else "0"


@register.filter
def along(value: float, end: float = 0) -> str:
    """A score's place on a bar, which ends at 100 unless told. The linear rule can pass that."""
    return f"{100 * min(value / (end or 100), 1):.1f}%"


@register.filter
def around(value: float, reach: float) -> str:
    """A difference's place on a bar with 0 in the middle."""
    return f"{50 + 50 * value / reach:.1f}%"
