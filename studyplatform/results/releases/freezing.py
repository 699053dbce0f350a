"""Turns a study's runs, as they are now, into what a release would hold."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from studyplatform.results.attempts import (
    Attempt,
    GameKey,
    attempts_in,
    level_counts_in,
    without_hand_exclusions,
)
from studyplatform.results.figures import figures_from, headcount_of
from studyplatform.results.releases.contents import (
    FrozenLevel,
    ReleaseContents,
    UnlinkedRun,
    frozen_games,
    is_by_hand,
)
from studyplatform.results.study import target_of
from studyplatform.scoring.baselines import Rule
from studyplatform.studies.models import Study


@dataclass(frozen=True)
class Snapshot:
    contents: ReleaseContents
    attempts: list[Attempt]  # of a stored release, those that have not been erased


def freeze(study: Study, rule: Rule, *, simulated: bool) -> Snapshot:
    attempts = attempts_in(study, simulated=simulated)
    kept = [_without_unused_counts(attempt) for attempt in attempts]
    counted = [attempt for attempt in attempts if not attempt.exclusion]
    left_out = Counter(str(attempt.exclusion) for attempt in attempts if attempt.exclusion)
    baselines = figures_from(attempts, level_counts_in(study, attempts), rule).baselines
    unjudged = None
    if any(map(is_by_hand, left_out)):
        all_in = without_hand_exclusions(attempts)
        unjudged = frozen_levels(all_in, level_counts_in(study, all_in), rule)
    players = ((each.participant_id, (each.game, each.seed)) for each in counted)
    headcount = headcount_of(players, target_of(study))
    contents = ReleaseContents(
        study=study.slug,
        simulated=simulated,
        rule=rule,
        participants=headcount.total,
        has_imported_runs=bool(headcount.imported),
        target=headcount.target,
        runs_counted=len(counted),
        runs_left_out=dict(sorted(left_out.items())),
        games=frozen_games(baselines),
        levels=list(map(FrozenLevel.of, baselines)),
        levels_without_hand_exclusions=unjudged,
        players=unlinked_players(counted),
        seals=sorted(seals_of(study, kept)),
    )
    return Snapshot(contents, kept)


def frozen_levels(
    attempts: Sequence[Attempt], level_counts: Mapping[GameKey, int], rule: Rule
) -> list[FrozenLevel]:
    return list(map(FrozenLevel.of, figures_from(attempts, level_counts, rule).baselines))


def unlinked_players(counted: Sequence[Attempt]) -> list[list[UnlinkedRun]]:
    players = defaultdict(list)
    for attempt in counted:
        players[attempt.participant_id or attempt.run].append(UnlinkedRun.of(attempt))
    in_order = (sorted(runs, key=_by_counts) for runs in players.values())
    return sorted(in_order, key=lambda runs: list(map(_by_counts, runs)))


def seals_of(study: Study, attempts: Sequence[Attempt]) -> list[str]:
    """A digest for each run, through which the checksum covers it without naming it.

    Each is keyed with the participant's token, which no export holds and erasure deletes. After
    that, not even someone with an old copy of the run can tell which seal was its own.
    """
    keys: dict[int | None, str] = dict(study.participants.values_list("pk", "token"))
    return [_seal(attempt, keys.get(attempt.participant_id, "")) for attempt in attempts]


def level_rows(attempt: Attempt) -> list[list[float | None]]:
    return [
        [count.level, count.actions, count.completed, count.resets, count.seconds]
        for count in attempt.levels
    ]


def _by_counts(run: UnlinkedRun) -> tuple[str, int, list[tuple[int, int, bool]], bool]:
    return run.game, run.seed, run.levels, run.cut_short


def _seal(attempt: Attempt, key: str) -> str:
    # In milliseconds, because databases differ in how they give back a float within JSON.
    levels = [
        [*row, None if seconds is None else round(seconds * 1000)]
        for *row, seconds in level_rows(attempt)
    ]
    facts = [attempt.run, attempt.game, attempt.seed, attempt.exclusion, attempt.faulted, levels]
    return hashlib.sha256(json.dumps([key, *facts]).encode()).hexdigest()[:16]


def _without_unused_counts(attempt: Attempt) -> Attempt:
    is_used = not attempt.exclusion or is_by_hand(attempt.exclusion)
    return attempt if is_used else replace(attempt, levels=())
