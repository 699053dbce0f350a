"""The texts that participants read: their defaults, and what they must not give away."""

import re
from functools import cache
from importlib.resources import files

import nh3
from django.template import Context, Engine
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

_GIVEAWAYS = re.compile(
    r"\b(?:(?-i:ARC|AGI|AI|A\.I\.)(?!\w)|artificial intelligence|\w*efficien\w+"
    r"|(?:few|fewer|fewest|number of) (?:actions|moves|steps))",
    re.IGNORECASE,
)
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


@cache
def default_text(name: str, *, games: bool = True, tasks: bool = False) -> str:
    """The `consent`, `instructions` or `debrief` that a new study starts with."""
    source = (files("studyplatform.studies") / "texts" / f"{name}.md").read_text(encoding="utf-8")
    return Engine().from_string(source).render(Context({"games": games, "tasks": tasks})).strip()


def is_default_text(name: str, text: str) -> bool:
    holdings = (True, False), (False, True), (True, True)
    return any(text == default_text(name, games=games, tasks=tasks) for games, tasks in holdings)


def find_giveaways(text: str) -> list[str]:
    """Words that would tell a participant what is being measured."""
    return sorted({match.group() for match in _GIVEAWAYS.finditer(text)})


def render_markdown(text: str) -> SafeString:
    return mark_safe(nh3.clean(_markdown.render(text)))
