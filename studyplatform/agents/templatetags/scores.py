"""How figures about scores are written."""

from collections.abc import Sequence

from django import template
from django.utils.html import format_html

from studyplatform.agents.models import Scorecard
from studyplatform.agents.pages.audience import Audience
from studyplatform.results.formats import MISSING, span
from studyplatform.scoring.baselines import Interval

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
def along(value: float) -> str:
    """A score's place on a bar. The linear rule can pass 100."""
    return f"{min(value, 100):.1f}%"
