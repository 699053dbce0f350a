"""The difference between two protocols, word by word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from studyplatform.console.editor.outline import Entry, entries_of
from studyplatform.console.editor.steps import Step
from studyplatform.studies.spec.protocol import ProtocolSpec

type Piece = tuple[Literal["kept", "removed", "added"], str]


@dataclass(frozen=True)
class Change:
    label: str
    passages: list[list[Piece]]  # only the paragraphs that differ


def changes_between(
    old: ProtocolSpec, new: ProtocolSpec, steps: Iterable[Step]
) -> list[tuple[Step, list[Change]]]:
    found = []
    for step in steps:
        changes = compare(entries_of(step, old), entries_of(step, new))
        before, after = ([q.key for q in step.questions_in(spec)] for spec in (old, new))
        orders = [key for key in before if key in after], [key for key in after if key in before]
        changes += compare(*([Entry("Order", ", ".join(order))] for order in orders))
        if changes:
            found.append((step, changes))
    return found


def compare(old: list[Entry], new: list[Entry]) -> list[Change]:
    before, after = ({e.label: f"{e.text}\n{e.note}".strip() for e in side} for side in (old, new))
    return [
        Change(label, list(_passages(before.get(label, ""), after.get(label, ""))))
        for label in before | after
        if before.get(label, "") != after.get(label, "")
    ]


def _passages(old: str, new: str) -> Iterator[list[Piece]]:
    for kind, before, after in _differences(old.split("\n\n"), new.split("\n\n")):
        if kind != "equal":
            yield list(_pieces("\n\n".join(before), "\n\n".join(after)))


def _pieces(old: str, new: str) -> Iterator[Piece]:
    for kind, before, after in _differences(*(re.findall(r"\S+|\s+", text) for text in (old, new))):
        if kind == "equal":
            yield "kept", "".join(before)
            continue
        if before:
            yield "removed", "".join(before)
        if after:
            yield "added", "".join(after)


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[str, list[str], list[str]]]:
    for kind, a, b, c, d in SequenceMatcher(str.isspace, old, new).get_opcodes():
        yield kind, old[a:b], new[c:d]
