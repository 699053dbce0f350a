"""From a study's ended runs to its baselines. No action is read.

`attempts_in` reads each run's level counts, and asks `review.selection` whether the run counts.
`figures_from` sorts those counts by level, and a rule of `scoring.baselines` picks the baseline.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Self

from studyplatform.catalog.kinds import Kind, all_kinds
from studyplatform.catalog.models import GameVersion
from studyplatform.play.models import EndReason, LevelResult, Run
from studyplatform.results.models import Baseline
from studyplatform.review.selection import (
    BY_HAND,
    DEFAULT_VERDICTS,
    Exclusion,
    exclusion_of,
    with_exclusions,
)
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.levels import GameFigures
from studyplatform.studies.models import ProtocolGame, Study

type GameKey = tuple[str, int]  # a game id and a seed: what is never pooled
type _Level = tuple[str, int, int]  # game id, seed, level

# Any other run, counted or not, shows that a level can be done in so few actions.
_NO_EVIDENCE = (Exclusion.WITHDRAWN, Exclusion.REPLAY_DIVERGED)


@dataclass(frozen=True, slots=True)
class Attempt:
    run: str
    game: str
    seed: int
    levels: Sequence[LevelCount]
    exclusion: Exclusion | None = None
    faulted: bool = False
    participant_id: int | None = None

    @classmethod
    def of(cls, run: Run, levels: Sequence[LevelCount], exclusion: Exclusion | None) -> Self:
        faulted = run.end_reason == EndReason.FAULT
        game, player = run.game_identifier, run.participant_id
        return cls(run.token, game, run.seed, levels, exclusion, faulted, player)


def kinds_with_baselines() -> list[str]:
    return [kind.name for kind in all_kinds() if kind.has_baselines]


def kinds_in(study: Study) -> list[Kind[Any]]:
    """Those that one of its protocols gave out, or of which it has imported a run."""
    pool = ProtocolGame.objects.filter(protocol__study=study)
    return [
        kind
        for kind in all_kinds()
        if pool.filter(game_version__kind=kind.name).exists()
        or study.runs.filter(participant=None, kind=kind.name).exists()
    ]


def attempts_in(
    study: Study,
    *,
    simulated: bool = False,
    verdicts: Collection[str] = DEFAULT_VERDICTS,
    blind_only: bool = False,
) -> list[Attempt]:
    kinds = kinds_with_baselines()
    ended = study.runs.filter(simulated=simulated, ended_at__isnull=False, kind__in=kinds)
    # Runs first: one that ends between the two queries then has levels but is not listed.
    runs = list(with_exclusions(ended).order_by("pk"))
    results = LevelResult.objects.filter(
        run__study=study, run__simulated=simulated, run__kind__in=kinds
    )
    levels = defaultdict(list)
    for row in results.order_by("run_id", "level").values_list(
        "run_id", "level", "actions", "completed", "resets", "seconds"
    ):
        levels[row[0]].append(LevelCount(*row[1:]))
    return [
        Attempt.of(run, levels[run.pk], exclusion_of(run, verdicts, blind_only=blind_only))
        for run in runs
    ]


def without_hand_exclusions(attempts: Iterable[Attempt]) -> list[Attempt]:
    """As if staff had used no discretion. Rules fixed in advance still apply."""
    return [
        replace(attempt, exclusion=None) if attempt.exclusion in BY_HAND else attempt
        for attempt in attempts
    ]


def level_counts_in(study: Study, attempts: Iterable[Attempt]) -> dict[GameKey, int]:
    """How many levels each of the study's games has, reached or not, where that is known."""
    pool = ProtocolGame.objects.filter(
        protocol__study=study, game_version__kind__in=kinds_with_baselines()
    )
    games = {*pool.values_list("game_version__identifier", "seed")}
    games |= {(attempt.game, attempt.seed) for attempt in attempts if not attempt.exclusion}
    installed = dict(GameVersion.objects.values_list("identifier", "level_count"))
    rows = study.imported_games.order_by("level_count")  # where files disagree, the highest holds
    stated = {(row.game_identifier, row.seed): row.level_count for row in rows}
    known = {key: installed[key[0]] for key in {*games, *stated} if key[0] in installed}
    return stated | known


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
