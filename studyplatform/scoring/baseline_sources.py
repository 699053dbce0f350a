"""Scores runs that were played elsewhere, against baselines from a card, a folder or a study."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from studyplatform.engine.folders import (
    METADATA,
    BadGame,
    find_game_folders,
    game_name,
    read_metadata,
)
from studyplatform.scoring.baselines import whole_actions
from studyplatform.scoring.cards import AgentRun, ScoredCard, ScoredGame
from studyplatform.scoring.scores import ScoreRule


@dataclass(frozen=True)
class BaselineSource:
    name: str
    of: Callable[[AgentRun], Sequence[float] | None]
    is_practice: Callable[[str], bool] = lambda game: False
    are_the_cards: bool = False


def score_runs(
    runs: Iterable[AgentRun], rule: ScoreRule, source: BaselineSource
) -> ScoredCard[ScoredGame[AgentRun]]:
    by_game = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.game, run.actions)):  # the shortest wins a tie
        baselines = source.of(run) or ()
        # Levels are weighted by their number, so baselines for some of them give no score.
        fits = run.levels_completed <= len(baselines) and run.level_count in (0, len(baselines))
        by_game[run.game].append(
            replace(
                run,
                baselines=baselines if fits else (),
                has_other_baselines=not source.are_the_cards,
            )
        )
    return ScoredCard(
        [
            ScoredGame(id=game, runs=theirs, rule=rule, is_practice=source.is_practice(game))
            for game, theirs in by_game.items()
        ]
    )


def of_folder(root: Path) -> BaselineSource:
    """Such as the toolkit's `environment_files`, or an exported dataset."""
    own = {}
    for folder in find_game_folders(root):
        try:
            metadata = read_metadata(folder)
        except BadGame as error:
            raise BadGame(f"{folder}: {error}") from None
        own[metadata.game_id] = metadata
    if not own:
        raise BadGame(f"There is no {METADATA} in or below {root}.")

    def of(run: AgentRun) -> Sequence[float] | None:
        metadata = entry_for(run.game, own)
        if metadata and run.level_count:
            try:
                metadata.require_baselines_for(run.level_count)
            except BadGame as error:
                raise BadGame(f"{metadata.game_id}: {error}") from None
        return metadata.baseline_actions if metadata else None

    return BaselineSource(f"baseline_actions in {root}", of)


class LevelBaseline(NamedTuple):
    game: str
    seed: int
    baseline: float | None
    reached: float


def of_levels(
    name: str, levels: Iterable[LevelBaseline], is_practice: Mapping[str, bool]
) -> BaselineSource:
    games: defaultdict[str, dict[int, list[LevelBaseline]]] = defaultdict(dict)
    for level in levels:
        games[level.game].setdefault(level.seed, []).append(level)

    def of(run: AgentRun) -> Sequence[float] | None:
        seeds = entry_for(run.game, games) or {}
        # As the API does: the seed that most people played, and whole actions.
        usual = max(seeds, key=lambda seed: (seeds[seed][0].reached, seed), default=0)
        found = seeds.get(usual if run.seed is None else run.seed, [])
        known = whole_actions(each.baseline for each in found)
        return known if len(known) == len(found) else None

    return BaselineSource(name, of, lambda game: bool(entry_for(game, is_practice)))


def entry_for[Entry](game: str, entries: Mapping[str, Entry]) -> Entry | None:
    """Versions are never pooled, so a name alone matches only where it leaves no doubt."""
    same = [each for each in entries if each.lower() == game.lower()] or [
        each
        for each in entries
        if game_name(each) == game_name(game) and not ("-" in each and "-" in game)
    ]
    return entries[same[0]] if len(same) == 1 else None
