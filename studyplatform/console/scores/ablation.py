"""Cards pivoted on two of their labels. Cards that share both are repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from studyplatform.agents.models import GameSet, SetResult
from studyplatform.files.columns import csv_lines
from studyplatform.scoring.population_report import StatedScore
from studyplatform.scoring.scores import ScoreRule

MEASURES = {
    "score": "Score of the whole card",
    "population_score": "Population score of the whole card",
    "first_run_mean": "First-run mean on this set",
    "first_run_population": "Population score of first runs on this set",
    "games_completed": "Games completed",
    "levels_completed": "Levels completed",
    "actions": "Actions",
    "efficiency": "η",
    "cost_tokens": "Cost tokens on this set",
    "card_cost_tokens": "Cost tokens of the whole card",
}
_WHOLE = ("population_score", "population_low", "population_high")
_FIRST = ("first_run_population", "first_run_low", "first_run_high")
# The population score that stands beside each score, and the ends of its interval.
POPULATIONS = {"score": _WHOLE, _WHOLE[0]: _WHOLE, "first_run_mean": _FIRST, _FIRST[0]: _FIRST}
_IN_THE_FILE = (*MEASURES, *_WHOLE[1:], *_FIRST[1:])
_CSV_HEADER = (
    *("game_set", "visibility", "release", "rule"),
    *("row_label", "row_value", "column_label", "column_value"),
    *("measure", "cards", "n", "mean", "sd", "min", "max"),
)
_GRADES = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

type Heading = str | None  # none for the cards that lack the label
type Repeat = dict[str, Any]  # a card's measures, its `labels`, and how wide the card is


class Spread(NamedTuple):
    n: int
    mean: float
    sd: float | None  # none for a single card
    least: float
    most: float

    @classmethod
    def of(cls, repeats: Iterable[Repeat], measure: str) -> "Spread | None":
        values = _values(repeats, measure)
        if not values:
            return None
        sd = stdev(values) if len(values) > 1 else None
        return cls(len(values), fmean(values), sd, min(values), max(values))


def mean_population(repeats: Sequence[Repeat], measure: str) -> StatedScore | None:
    """The cards share their baselines, so more of them do not narrow the interval."""
    columns = (_values(repeats, name) for name in POPULATIONS.get(measure, ()))
    means = [fmean(values) for values in columns if values]
    return StatedScore.of(*means) if means else None


def _values(repeats: Iterable[Repeat], measure: str) -> list[float]:
    return [each[measure] for each in repeats if each[measure] is not None]


def repeats_in(results: QuerySet[SetResult], shown: Callable[[str], str]) -> list[Repeat]:
    """`shown` gives a label's text as the reader may see it."""
    results = results.annotate(
        labels=F("card__labels"), card_cost_tokens=F("card__result__cost_tokens")
    )
    repeats = list(
        results.order_by("card_id").values("labels", "card_games", "cost_is_wider", *_IN_THE_FILE)
    )
    for repeat in repeats:
        repeat["labels"] = {shown(name): shown(value) for name, value in repeat["labels"].items()}
        if repeat["cost_is_wider"]:
            repeat["cost_tokens"] = None
    return repeats


def labels_among(repeats: Sequence[Repeat]) -> list[str]:
    """The commonest first, and of those the ones that vary."""
    cards: Counter[str] = Counter()
    values = defaultdict(set)
    for repeat in repeats:
        for name, value in repeat["labels"].items():
            cards[name] += 1
            values[name].add(value)
    return sorted(
        cards, key=lambda name: (-cards[name], len(values[name]) == 1, name != "model", name)
    )


@dataclass(frozen=True)
class Pivot:
    row_label: str
    column_label: str  # empty for a table of one column
    cells: dict[tuple[Heading, Heading], list[Repeat]]

    @classmethod
    def of(cls, repeats: Iterable[Repeat], row_label: str, column_label: str) -> "Pivot":
        cells = defaultdict(list)
        for repeat in repeats:
            labels = repeat["labels"]
            cells[labels.get(row_label), labels.get(column_label)].append(repeat)
        return cls(row_label, column_label, dict(cells))

    @property
    def rows(self) -> list[Heading]:
        return sorted({row for row, _ in self.cells}, key=_natural)

    @property
    def columns(self) -> list[Heading]:
        return sorted({column for _, column in self.cells}, key=_natural)

    def csv(self, game_set: GameSet, rule: ScoreRule) -> str:
        """A line for each cell and measure."""
        about = (game_set.pk, game_set.visibility, game_set.release_name, rule.value)
        lines = [_CSV_HEADER, *((*about, *line) for line in self._lines())]
        return csv_lines(list(zip(*lines, strict=True)))

    def _lines(self) -> Iterator[tuple[Any, ...]]:
        for row, column in sorted(self.cells, key=lambda cell: tuple(map(_natural, cell))):
            repeats = self.cells[row, column]
            cell = (self.row_label, row, self.column_label, column)
            for measure in _IN_THE_FILE:
                spread = Spread.of(repeats, measure) or (0, None, None, None, None)
                yield (*cell, measure, len(repeats), *spread)


def _natural(heading: Heading) -> tuple[int, list[Any], str]:
    """Efforts from low to high, 8b before 70b, and the missing last."""
    if heading is None:
        return 2, [], ""
    if heading.casefold() in _GRADES:
        return 0, [_GRADES.index(heading.casefold())], heading
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", heading.casefold())
    return 1, [float(part) if place % 2 else part for place, part in enumerate(parts)], heading
