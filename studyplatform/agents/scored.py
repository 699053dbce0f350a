"""Loads what has been played on a card, and the people behind its baselines, for scoring."""

import functools
from collections import defaultdict
from dataclasses import dataclass

from studyplatform.agents.models import CardGame, CardRun, GameSet, Scorecard
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.play.models import EndReason, LevelResult, Run
from studyplatform.play.queries import counts_from_log, level_counts_by_run
from studyplatform.results.models import Release
from studyplatform.results.releases.queries import contents_of
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.cards import AgentRun, ScoredCard, ScoredGame
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.figures import GameKey, figures_from
from studyplatform.scoring.panels import NOBODY, Panel
from studyplatform.scoring.scores import ScoreRule

_BULKY = ("version__source", "version__opening_frames", "version__solution")


@dataclass(frozen=True, kw_only=True)
class StoredRun(AgentRun):
    run: Run
    guid: str
    levels: list[LevelCount]


@dataclass(frozen=True, kw_only=True)
class StoredGame(ScoredGame[StoredRun]):
    """Its runs are oldest first. Even if it has none, the card knows its levels and baselines."""

    pinned: CardGame

    @property
    def version(self) -> GameVersion:
        return self.pinned.version

    @property
    def study_game(self) -> GameKey:
        return self.id, self.pinned.seed

    @property
    def baselines(self) -> list[int]:
        return self.pinned.baselines or []

    @property
    def level_count(self) -> int:
        return self.version.level_count


type StoredCard = ScoredCard[StoredGame]


def scored_card(
    card: Scorecard, rule: ScoreRule = ScoreRule.RHAE, *, with_people: bool = True
) -> StoredCard:
    """In the order first played. A competition's unplayed games count too, and follow."""
    entries = list(CardRun.objects.filter(game__card=card).select_related("run").order_by("pk"))
    levels = level_counts_by_run(LevelResult.objects.filter(run__on_card__game__card=card))
    pinned = card.games.select_related("version__game").defer(*_BULKY).order_by("pk").in_bulk()
    runs: dict[CardGame, list[StoredRun]] = defaultdict(list)
    for entry in entries:
        game = pinned[entry.game_id]
        counts = levels[entry.pk] if entry.run.ended_at else counts_from_log(entry.run)
        runs[game].append(_stored_run(entry, game, counts))
    if card.competition:
        begun = {game.version.game_id for game in runs}
        runs |= {
            game: []
            for game in pinned.values()
            if game.listed and game.version.game_id not in begun
        }

    panel = panel_of(card.release) if with_people and card.release else NOBODY
    games = [
        StoredGame(
            id=game.version.identifier,
            runs=played,
            rule=rule,
            # A study measures nobody on its practice game, whose 0 would lower every pinned score.
            is_practice=bool(card.release_name) and game.version.is_practice and not game.baselines,
            panel=panel,
            pinned=game,
        )
        for game, played in runs.items()
    ]
    return ScoredCard(games)


def by_visibility(card: StoredCard) -> dict[Game.Visibility, StoredCard]:
    """As the games are now, the public ones first."""
    apart = {
        visibility: [game for game in card.games if game.version.game.visibility == visibility]
        for visibility in Game.Visibility
    }
    return {visibility: ScoredCard(games) for visibility, games in apart.items() if games}


def first_runs_on(game_set: GameSet, card: StoredCard) -> StoredCard:
    members = set(game_set.versions.values_list("pk", flat=True))
    return card.where(lambda game: game.version.pk in members).first_runs()


def _stored_run(entry: CardRun, game: CardGame, levels: list[LevelCount]) -> StoredRun:
    completed = [count.actions for count in levels if count.completed]
    return StoredRun(
        game=game.version.identifier,
        completed=completed,
        levels_completed=len(completed),
        actions=sum(count.actions for count in levels),
        won=entry.run.end_reason == EndReason.WON,
        baselines=game.baselines or (),
        run=entry.run,
        guid=entry.guid,
        levels=levels,
    )


def panel_of(release: Release) -> Panel:
    return _panel_of(release, release.checksum)


@functools.lru_cache(maxsize=4)
def _panel_of(release: Release, checksum: str) -> Panel:
    """The checksum is for the cache: a deleted release's id can be used again."""
    contents = contents_of(release)
    # Every release lists its levels, but an early one does not state each game's number of them.
    counts = {(each.game, each.seed): each.level for each in contents.levels}
    return Panel(figures_from(contents.unlinked_attempts(), counts, Rule(contents.rule)))
