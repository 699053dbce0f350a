"""What a verification found."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

# Wraps the items of a stage, given its name and their number, so that a command can draw a bar.
type Track = Callable[[Iterable[Any], str, int], Iterable[Any]]

NO_ACTIONS = "no actions to replay"


def untracked[Item](items: Iterable[Item], stage: str, total: int) -> Iterable[Item]:
    return items


@dataclass(frozen=True)
class Difference:
    where: str
    what: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}"


@dataclass
class VerifyReport:
    differences: list[Difference] = field(default_factory=list)  # causes before their effects
    not_replayed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)

    def differs(self, where: str, what: str) -> None:
        self.differences.append(Difference(where, what))

    def add(self, difference: Difference | None) -> None:
        if difference:
            self.differences.append(difference)


def at_action(run: str, number: int) -> str:
    return f"run {run}, action {number}" + ("" if number else " (the opening)")


def printable(line: str) -> str:
    """A dataset's ids are anyone's text, and must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
