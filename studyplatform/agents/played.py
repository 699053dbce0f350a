"""What has been played on a card, as plain values: all that its scores rest on."""

from collections import defaultdict
from dataclasses import dataclass, replace

from studyplatform.agents.models import CardGame, CardRun, Scorecard
from studyplatform.catalog.models import Game
from studyplatform.play.models import EndReason, LevelResult, Run
from studyplatform.play.queries import counts_from_log, level_counts_by_run
from studyplatform.scoring.counts import LevelCount

_BULKY = ("version__source", "version__opening_frames", "version__solution")


@dataclass(frozen=True)
class PlayedRun:
    run: Run
    guid: str
    levels: list[LevelCount]

    @property
    def completed(self) -> list[int]:
        """The actions on each level that it completed."""
        return [count.actions for count in self.levels if count.completed]

    @property
    def actions(self) -> int:
        return sum(count.actions for count in self.levels)

    @property
    def won(self) -> bool:
        return self.run.end_reason == EndReason.WON


@dataclass(frozen=True)
class PlayedGame:
    pinned: CardGame
    runs: list[PlayedRun]  # oldest first; none if a competition left the game unplayed
    is_only_practice: bool  # and so in no score

    @property
    def first_run_only(self) -> "PlayedGame":
        return replace(self, runs=self.runs[:1])

    @property
    def is_held_out(self) -> bool:
        return self.pinned.version.game.visibility == Game.Visibility.HELD_OUT


def games_on(card: Scorecard) -> list[PlayedGame]:
    """In the order first played. A competition's unplayed games count too, and follow."""
    entries = list(CardRun.objects.filter(game__card=card).select_related("run").order_by("pk"))
    levels = level_counts_by_run(LevelResult.objects.filter(run__on_card__game__card=card))
    runs = defaultdict(list)
    for entry in entries:
        counts = levels[entry.pk] if entry.run.ended_at else counts_from_log(entry.run)
        runs[entry.game_id].append(PlayedRun(entry.run, entry.guid, counts))

    pinned = card.games.select_related("version__game").defer(*_BULKY).order_by("pk").in_bulk()
    games = [(pinned[pk], played) for pk, played in runs.items()]
    if card.competition:
        begun = {game.version.game_id for game, _ in games}
        left = (each for each in pinned.values() if each.version.game_id not in begun)
        games += [(each, []) for each in left if each.listed]
    return [PlayedGame(game, played, _is_only_practice(card, game)) for game, played in games]


def _is_only_practice(card: Scorecard, game: CardGame) -> bool:
    """A study measures nobody on its practice game, whose 0 would lower every pinned score."""
    return bool(card.release_name) and game.version.is_practice and not game.baselines
