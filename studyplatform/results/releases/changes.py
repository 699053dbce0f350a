"""What differs between two sets of frozen figures, and between the runs behind them."""

from collections.abc import Iterable
from dataclasses import dataclass

from studyplatform.results.attempts import Attempt
from studyplatform.results.releases.contents import FrozenLevel, LevelKey
from studyplatform.results.releases.freezing import Snapshot


@dataclass(frozen=True)
class LevelChange:
    key: LevelKey
    before: FrozenLevel | None
    after: FrozenLevel | None

    @property
    def baselines(self) -> tuple[float | None, float | None]:
        return (
            self.before.number("baseline") if self.before else None,
            self.after.number("baseline") if self.after else None,
        )

    @property
    def has_moved(self) -> bool:
        before, after = self.baselines
        return before != after

    @property
    def percent(self) -> float | None:
        before, after = self.baselines
        return 100 * (after - before) / before if before and after is not None else None


@dataclass(frozen=True)
class RunChange:
    attempt: Attempt
    came: bool  # or else it went
    reason: str  # why the side that does not count it leaves it out; empty if it lacks the run


def level_changes(before: Iterable[FrozenLevel], after: Iterable[FrozenLevel]) -> list[LevelChange]:
    old, new = ({level.key: level for level in side} for side in (before, after))
    return [LevelChange(key, old.get(key), new.get(key)) for key in sorted(old | new)]


def run_changes(before: Snapshot, after: Snapshot) -> list[RunChange]:
    """The runs that only one side counts, those that went first. No erased run is among them."""
    return [*_only_in(before, after, came=False), *_only_in(after, before, came=True)]


def erased_from(snapshot: Snapshot) -> int:
    """How many of the runs that it counted have been erased since."""
    return snapshot.contents.runs_counted - sum(not each.exclusion for each in snapshot.attempts)


def _only_in(side: Snapshot, other: Snapshot, *, came: bool) -> Iterable[RunChange]:
    exclusions = {attempt.run: attempt.exclusion for attempt in other.attempts}
    for attempt in side.attempts:
        if attempt.exclusion:
            continue
        if attempt.run not in exclusions:
            yield RunChange(attempt, came, "")
        elif exclusion := exclusions[attempt.run]:
            yield RunChange(attempt, came, exclusion.label)
