"""The people behind a release, from its unlinked counts. An erasure therefore moves no figure."""

import functools
from collections import defaultdict
from dataclasses import dataclass

from studyplatform.agents.models import CardGame
from studyplatform.results.attempts import GameKey
from studyplatform.results.models import Release
from studyplatform.results.releases.queries import contents_of
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.resampling import Resampling


@dataclass(frozen=True)
class Panel:
    games: dict[GameKey, People]
    resampling: Resampling

    def people_behind(self, pinned: CardGame) -> People | None:
        return self.games.get((pinned.version.identifier, pinned.seed))


NOBODY = Panel({}, Resampling(0))


def panel_of(release: Release | None) -> Panel:
    return _read(release, release.checksum) if release else NOBODY


@functools.lru_cache(maxsize=4)
def _read(release: Release, checksum: str) -> Panel:
    """The checksum is for the cache: a deleted release's id can be used again."""
    contents = contents_of(release)
    runs = defaultdict(list)
    for participant, played in enumerate(contents.players):
        for run in played:
            levels = [LevelCount(*level) for level in run.levels]
            runs[run.game, run.seed].append(HumanRun(participant, levels, run.cut_short))
    games = {game: People(theirs, Rule(contents.rule)) for game, theirs in runs.items()}
    return Panel(games, Resampling(len(contents.players)))
