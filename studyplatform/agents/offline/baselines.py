"""Where baselines come from when the file that is scored has none, or others are wanted."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from django.core.exceptions import ValidationError

from studyplatform.agents.games import reference_to, release_named
from studyplatform.agents.offline.sheet import Baselines, ReportedRun
from studyplatform.catalog.queries import game_versions
from studyplatform.engine.folders import (
    METADATA,
    BadGame,
    find_game_folders,
    game_name,
    read_metadata,
)
from studyplatform.results.figures import compute_figures
from studyplatform.results.releases.queries import contents_of
from studyplatform.studies.queries import find_study


class _Level(NamedTuple):
    game: str
    seed: int
    baseline: float | None
    reached: float


def of_study(reference: str) -> Baselines:
    """`SLUG` for a study's current baselines, or `SLUG/NAME` for one of its releases."""
    slug, _, name = reference.partition("/")
    study = find_study(slug)
    if not name:
        current = (
            _Level(row.game_identifier, row.seed, row.actions, row.n_reached)
            for row in compute_figures(study).baselines
        )
        return _by_seed(f"{study.slug}, as they are now", current)
    release = release_named(reference, study.releases.all())
    if release is None:
        known = ", ".join(study.releases.order_by("pk").values_list("name", flat=True))
        raise ValidationError(f"{slug} has no release {name!r}. It has: {known or 'none'}.")
    frozen = (
        _Level(level.game, level.seed, level.number("baseline"), level.number("n_reached") or 0)
        for level in contents_of(release).levels
    )
    return _by_seed(f"release {reference_to(release)}", frozen)


def of_catalogue() -> Baselines:
    own = dict(game_versions().values_list("identifier", "baseline_actions"))
    return Baselines("the games’ own baseline_actions", lambda run: _entry_for(run.game, own))


def of_folder(root: Path) -> Baselines:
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

    def of(run: ReportedRun) -> Sequence[float] | None:
        metadata = _entry_for(run.game, own)
        if metadata and run.level_count:
            try:
                metadata.require_baselines_for(run.level_count)
            except BadGame as error:
                raise BadGame(f"{metadata.game_id}: {error}") from None
        return metadata.baseline_actions if metadata else None

    return Baselines(f"baseline_actions in {root}", of)


def _by_seed(name: str, levels: Iterable[_Level]) -> Baselines:
    games: defaultdict[str, dict[int, list[_Level]]] = defaultdict(dict)
    for level in levels:
        games[level.game].setdefault(level.seed, []).append(level)

    def of(run: ReportedRun) -> Sequence[float] | None:
        seeds = _entry_for(run.game, games) or {}
        # As the API does: the seed that most people played, and whole actions.
        usual = max(seeds, key=lambda seed: (seeds[seed][0].reached, seed), default=0)
        found = seeds.get(usual if run.seed is None else run.seed, [])
        known = [math.floor(each.baseline + 0.5) for each in found if each.baseline is not None]
        return known if len(known) == len(found) else None

    is_practice = {version.identifier: version.is_practice for version in game_versions()}
    return Baselines(name, of, lambda game: bool(_entry_for(game, is_practice)))


def _entry_for[Entry](game: str, entries: Mapping[str, Entry]) -> Entry | None:
    """Versions are never pooled, so a name alone matches only where it leaves no doubt."""
    same = [each for each in entries if each.lower() == game.lower()] or [
        each
        for each in entries
        if game_name(each) == game_name(game) and not ("-" in each and "-" in game)
    ]
    return entries[same[0]] if len(same) == 1 else None
