"""A card's games under one rule, and what they add up to."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Exists, OuterRef, Subquery
from django.db.models.functions import Coalesce, Now

from studyplatform.agents.models import ApiKey, CardGame, CardRun
from studyplatform.agents.played import PlayedGame, PlayedRun
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.play.models import Run
from studyplatform.results.attempts import GameKey
from studyplatform.results.models import Release
from studyplatform.results.releases.queries import contents_of
from studyplatform.scoring.baselines import FEWEST_FOR_INTERVAL, Interval, Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.resampling import DRAWS, Resampling, interval_of_mean
from studyplatform.scoring.scores import ScoreRule, efficiency, run_score, total_score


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


@dataclass(frozen=True)
class ScoredGame:
    """A game by one of its runs, or by none if it was left unplayed."""

    game: PlayedGame
    run: PlayedRun | None
    rule: ScoreRule
    panel: Panel

    @property
    def version(self) -> GameVersion:
        return self.game.pinned.version

    @property
    def baselines(self) -> list[int]:
        return self.game.pinned.baselines or []

    @property
    def people(self) -> People | None:
        return self.panel.people_behind(self.game.pinned)

    @property
    def completed(self) -> list[int]:
        return self.run.completed if self.run else []

    @cached_property
    def score(self) -> float | None:
        return run_score(self.rule, self.baselines, self.completed)

    @property
    def won(self) -> bool:
        """In any run. The toolkit takes this and the next two from them all."""
        return any(run.won for run in self.game.runs)

    @property
    def levels_completed(self) -> int:
        return max((len(run.completed) for run in self.game.runs), default=0)

    @property
    def actions(self) -> int:
        return sum(run.actions for run in self.game.runs)

    @cached_property
    def alone(self) -> "ScoreSheet":
        return ScoreSheet([self])

    @cached_property
    def peoples_scores(self) -> list[float]:
        """Without the runs that have no baseline once they are left out of it."""
        if not (self.people and self.baselines):
            return []
        own = self.people.own_scores(self.rule, len(self.baselines))
        return [each.score for each in own if each.score is not None]

    @property
    def thin_levels(self) -> int:
        if not (people := self.people):
            return 0
        finishers = (len(people.finishes(place + 1)) for place in range(len(self.baselines)))
        return sum(each < FEWEST_FOR_INTERVAL for each in finishers)


@dataclass(frozen=True)
class ScoreSheet:
    """Each game by its best run, totalled as the toolkit does."""

    games: Sequence[ScoredGame]

    @classmethod
    def of(
        cls, games: Iterable[PlayedGame], rule: ScoreRule, panel: Panel = NOBODY
    ) -> "ScoreSheet":
        return cls([best_run_of(game, rule, panel) for game in games])

    @cached_property
    def counted(self) -> list[ScoredGame]:
        return [game for game in self.games if not game.game.is_only_practice]

    @cached_property
    def scored(self) -> list[ScoredGame]:
        return [game for game in self.games if game.score is not None]

    @property
    def unscored_games(self) -> list[str]:
        """Those that count as 0 for want of a baseline."""
        return sorted(game.version.identifier for game in self.counted if game.score is None)

    @property
    def practice_games(self) -> list[str]:
        return sorted(game.version.identifier for game in self.games if game.game.is_only_practice)

    @cached_property
    def runs(self) -> list[PlayedRun]:
        return [game.run for game in self.games if game.run]

    @property
    def score(self) -> float:
        return total_score(game.score for game in self.counted)

    @cached_property
    def interval(self) -> Interval | None:
        draws = [np.zeros(DRAWS) for _ in self.unscored_games]
        for game in self.scored:
            resampling = game.panel.resampling
            if not game.people or resampling.participants < 2:
                return None
            draws.append(
                resampling.game_scores(game.rule, game.people, game.baselines, game.completed)
            )
        return interval_of_mean(draws, self.score) if self.scored else None

    @property
    def peoples_score(self) -> float | None:
        """Totalled like the agent's, from people's mean on each game: no one need play them all."""
        if not (self.scored and all(game.peoples_scores for game in self.scored)):
            return None
        return total_score(
            None if game.score is None else fmean(game.peoples_scores) for game in self.counted
        )

    @property
    def efficiency(self) -> float | None:
        return efficiency((game.baselines, game.completed) for game in self.scored)

    @property
    def games_completed(self) -> int:
        return sum(game.won for game in self.games)

    @property
    def levels_completed(self) -> int:
        return sum(game.levels_completed for game in self.games)

    @property
    def level_count(self) -> int:
        return sum(game.version.level_count for game in self.games)

    @property
    def thin_levels(self) -> int:
        return sum(game.thin_levels for game in self.games)

    @property
    def actions(self) -> int:
        return sum(game.actions for game in self.games)


def best_run_of(game: PlayedGame, rule: ScoreRule, panel: Panel) -> ScoredGame:
    """Of equal scores, or with no baseline, the one that went furthest; then the earliest."""
    return max(
        (ScoredGame(game, run, rule, panel) for run in game.runs),
        key=lambda each: (each.score or 0, each.score is not None, len(each.completed)),
        default=ScoredGame(game, None, rule, panel),
    )


def by_visibility(games: Sequence[PlayedGame]) -> dict[Game.Visibility, list[PlayedGame]]:
    """As the games are now, the public ones first."""
    apart = {
        visibility: [game for game in games if game.pinned.version.game.visibility == visibility]
        for visibility in Game.Visibility
    }
    return {visibility: theirs for visibility, theirs in apart.items() if theirs}


class Exposures(NamedTuple):
    earlier_runs: int
    downloads: int


def exposures_before(key: ApiKey, runs: Sequence[PlayedRun]) -> Exposures:
    """Of any version and on any card. A run played alongside could have helped, so it counts."""
    game, until = OuterRef("game_version__game"), OuterRef("until")
    others = CardRun.objects.filter(
        game__card__key=key, game__version__game=game, run__created_at__lt=until
    ).exclude(pk=OuterRef("pk"))
    counted = others.values("game__card__key").annotate(runs=Count("pk")).values("runs")
    rows = (
        Run.objects.filter(pk__in=[played.run.pk for played in runs])
        .annotate(until=Coalesce("ended_at", Now()))
        .values_list(Subquery(counted), Exists(key.downloads.filter(game=game, at__lt=until)))
    )
    return Exposures(sum(row[0] or 0 for row in rows), sum(row[1] for row in rows))
