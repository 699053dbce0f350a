"""Computes baselines from attempts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from studyplatform.analysis.attempts import Attempt, GameKey, attempts_in, level_counts_in
from studyplatform.analysis.models import Baseline
from studyplatform.analysis.selection import DEFAULT_VERDICTS, Exclusion
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.levels import GameFigures
from studyplatform.studies.models import Study

type _Level = tuple[str, int, int]  # game id, seed, level

# Any other run, counted or not, shows that a level can be done in so few actions.
_NO_EVIDENCE = (Exclusion.WITHDRAWN, Exclusion.REPLAY_DIVERGED)


@dataclass(frozen=True)
class Figures:
    baselines: list[Baseline]  # not saved
    exclusions: dict[str, Exclusion]


def compute_figures(
    study: Study,
    *,
    simulated: bool = False,
    verdicts: Collection[str] = DEFAULT_VERDICTS,
    blind_only: bool = False,
    rule: Rule = Rule.UPPER_MEDIAN,
) -> Figures:
    attempts = attempts_in(study, simulated=simulated, verdicts=verdicts, blind_only=blind_only)
    return figures_from(attempts, level_counts_in(study, attempts), rule)


def figures_from(
    attempts: Sequence[Attempt], level_counts: Mapping[GameKey, int], rule: Rule = Rule.UPPER_MEDIAN
) -> Figures:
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
    known = {(*game, level + 1) for game, total in level_counts.items() for level in range(total)}
    return Figures(
        [_baseline(key, counted[key], fewest.get(key), rule) for key in sorted({*counted, *known})],
        {attempt.run: attempt.exclusion for attempt in attempts if attempt.exclusion},
    )


def by_game(baselines: Iterable[Baseline]) -> dict[GameKey, list[Baseline]]:
    ordered = sorted(baselines, key=lambda row: (row.game_identifier, row.seed, row.level))
    games = groupby(ordered, key=lambda row: (row.game_identifier, row.seed))
    return {game: list(levels) for game, levels in games}


def game_figures(levels: Sequence[Baseline]) -> GameFigures:
    """Of one game, from its levels in order."""
    return GameFigures(played=levels[0].n_reached, beaten=levels[-1].n_completed)


def _baseline(
    key: _Level, counts: Mapping[str, LevelCount], fewest_known: int | None, rule: Rule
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
    )
