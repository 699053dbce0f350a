"""Computes baselines from attempts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from studyplatform.results.attempts import Attempt, GameKey, attempts_in, level_counts_in
from studyplatform.results.models import Baseline
from studyplatform.review.selection import DEFAULT_VERDICTS, Exclusion
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.levels import GameFigures
from studyplatform.studies.models import Study

type _Level = tuple[str, int, int]  # game id, seed, level

# Any other run, counted or not, shows that a level can be done in so few actions.
_NO_EVIDENCE = (Exclusion.WITHDRAWN, Exclusion.REPLAY_DIVERGED)


@dataclass(frozen=True)
class BaselineSet:
    baselines: list[Baseline]  # not saved
    exclusions: dict[str, Exclusion]


@dataclass(frozen=True)
class Headcount:
    participants: int  # with a run that counts
    imported: int  # the fewest people who can have played the imported runs, which name nobody
    target: int

    def __str__(self) -> str:
        return f"{'at least ' if self.imported else ''}{self.total:,}"

    @property
    def total(self) -> int:
        return self.participants + self.imported

    @property
    def is_provisional(self) -> bool:
        return self.total < self.target


def compute_figures(
    study: Study,
    *,
    simulated: bool = False,
    verdicts: Collection[str] = DEFAULT_VERDICTS,
    blind_only: bool = False,
    rule: Rule = Rule.UPPER_MEDIAN,
) -> BaselineSet:
    attempts = attempts_in(study, simulated=simulated, verdicts=verdicts, blind_only=blind_only)
    return figures_from(attempts, level_counts_in(study, attempts), rule)


def figures_from(
    attempts: Sequence[Attempt], level_counts: Mapping[GameKey, int], rule: Rule = Rule.UPPER_MEDIAN
) -> BaselineSet:
    """A baseline for every level in `level_counts`, and any other that a counted run reached."""
    counted: defaultdict[_Level, dict[str, LevelCount]] = defaultdict(dict)
    fewest: dict[_Level, int] = {}
    for attempt in attempts:
        for count in attempt.levels:
            key = (attempt.game, attempt.seed, count.level)
            if count.completed and attempt.exclusion not in _NO_EVIDENCE:
                fewest[key] = min(count.actions, fewest.get(key, count.actions))
            # A level cut short by the platform's fault is not the player's failure to finish it.
            if not attempt.exclusion and (count.completed or not attempt.faulted):
                counted[key][attempt.run] = count
    faulted = {attempt.run for attempt in attempts if attempt.faulted}
    # A run that goes past a game's last level shows that one of the two is wrong.
    level_counts = {
        game: total for game, total in level_counts.items() if (*game, total + 1) not in counted
    }
    known = {(*game, level + 1) for game, total in level_counts.items() for level in range(total)}
    baselines = [
        _baseline(key, counted[key], faulted, fewest.get(key), level_counts.get(key[:2]), rule)
        for key in sorted({*counted, *known})
    ]
    return BaselineSet(baselines, {each.run: each.exclusion for each in attempts if each.exclusion})


def by_game(baselines: Iterable[Baseline]) -> dict[GameKey, list[Baseline]]:
    ordered = sorted(baselines, key=lambda row: (row.game_identifier, row.seed, row.level))
    games = groupby(ordered, key=lambda row: (row.game_identifier, row.seed))
    return {game: list(levels) for game, levels in games}


def game_figures(levels: Sequence[Baseline], among: Set[str] | None = None) -> GameFigures:
    """The one source of a game's solve rate, from its levels in order: of all runs, or of some."""
    first = levels[0]
    runs = {*first.runs} if among is None else {*first.runs} & among
    played = runs - {*first.cut_short}
    beaten = None
    if first.level_count:
        beaten = len(played & {*levels[first.level_count - 1].finishers})
    return GameFigures(first.level_count, len(played), beaten, cut_short=len(runs - played))


def headcount_of(counted: Iterable[tuple[int | None, GameKey]], target: int) -> Headcount:
    """From the participant, if any, and the game of each counted run."""
    runs = list(counted)
    imported = Counter(game for participant, game in runs if participant is None)
    return Headcount(
        participants=len({participant for participant, _ in runs} - {None}),
        imported=max(imported.values(), default=0),  # nobody has two first runs of a game
        target=target,
    )


def _baseline(
    key: _Level,
    counts: Mapping[str, LevelCount],
    faulted: Set[str],
    fewest_known: int | None,
    level_count: int | None,
    rule: Rule,
) -> Baseline:
    finished = [count for count in counts.values() if count.completed]
    return Baseline(
        game_identifier=key[0],
        seed=key[1],
        level=key[2],
        rule=rule,
        finishers={run: count.actions for run, count in counts.items() if count.completed},
        non_finishers={run: count.actions for run, count in counts.items() if not count.completed},
        seconds=sorted(count.seconds for count in finished if count.seconds is not None),
        resets=sorted(count.resets for count in finished if count.resets is not None),
        fewest_known=fewest_known,
        cut_short=[run for run in counts if run in faulted],
        level_count=level_count,
    )
