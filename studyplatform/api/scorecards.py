"""A card as the toolkit reports one: each game's best run, under the `rhae` rule."""

import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from studyplatform.agents.models import Scorecard
from studyplatform.agents.played import PlayedGame, PlayedRun, games_on
from studyplatform.agents.queries import last_update_of
from studyplatform.agents.scores.sheet import ScoreSheet
from studyplatform.api.card_bodies import (
    CardReport,
    CardScore,
    CardTally,
    GameReport,
    GameScore,
    GameTally,
    RunScore,
    TagScore,
)
from studyplatform.engine.contract import RESET, State
from studyplatform.play.models import LoggedAction
from studyplatform.scoring.scores import ScoreRule, level_scores, run_score, weighted_score

_NO_BASELINE = "Human baseline actions are not available for this environment"
_TOO_FEW_BASELINES = "Human baseline actions size mismatch"


@dataclass(frozen=True)
class _Tally:
    """A run as the toolkit counts it."""

    guid: str
    completed: list[int]
    actions: int = 0
    resets: int = 0
    state: State = State.NOT_FINISHED


type _Game = tuple[PlayedGame, list[_Tally]]


def score_card(card: Scorecard, game_id: str | None = None) -> CardScore:
    """With a game's id or name, as if the card had no other."""
    games = [(game, runs) for game, runs in _tally(card) if not game_id or _is_named(game, game_id)]
    scores = [_score_game(*game) for game in games]
    sheet = ScoreSheet.of((game for game, _ in games), ScoreRule.RHAE)
    return CardScore(
        card_id=card.token,
        source_url=card.source_url or None,
        tags=card.tags,
        opaque=json.loads(card.opaque or "null"),
        competition_mode=card.competition or None,
        score=sheet.score,
        release=card.release_name or None,
        practice_games=sheet.practice_games or None,
        environments=scores,
        tags_scores=_score_tags(games),
        total_environments=len(scores),
        total_environments_completed=sheet.games_completed,
        total_levels=sum(game.level_count for game in scores),
        total_levels_completed=sheet.levels_completed,
        total_actions=sheet.actions,
    )


def tally_card(card: Scorecard, game_id: str) -> CardTally:
    games = [(game, runs) for game, runs in _tally(card) if game.runs]
    return CardTally(
        won=sum(any(run.state == State.WIN for run in runs) for _, runs in games),
        played=len(games),
        total_actions=sum(run.actions for _, runs in games for run in runs),
        levels_completed=sum(max(len(run.completed) for run in runs) for _, runs in games),
        cards={
            game.pinned.version.identifier: _tally_game(game, runs)
            for game, runs in games
            if _is_named(game, game_id)
        },
    )


def _is_named(game: PlayedGame, game_id: str) -> bool:
    return game_id in (game.pinned.version.identifier, game.pinned.version.game.name)


def _tally(card: Scorecard) -> list[_Game]:
    games = games_on(card)
    log = LoggedAction.objects.filter(run__on_card__game__card=card, number__gt=0)
    lost = set(log.filter(state=State.GAME_OVER).values_list("run", flat=True).distinct())
    # The toolkit counts a competition's repeated answer as the action that it repeats.
    resets = Counter(
        run_id
        for run_id, data in log.filter(action_id=RESET).values_list("run", "data")
        if (data or {}).get("repeats", RESET) == RESET
    )

    def tally(played: PlayedRun) -> _Tally:
        # On its cards a game over stands even after a reset, until a win.
        state = State.GAME_OVER if played.run.pk in lost else State.NOT_FINISHED
        state = State.WIN if played.won else state
        return _Tally(played.guid, played.completed, played.actions, resets[played.run.pk], state)

    def unplayed(game: PlayedGame) -> _Tally:
        return _Tally(str(uuid.uuid5(uuid.UUID(card.token), game.pinned.version.identifier)), [])

    return [(game, [*map(tally, game.runs)] or [unplayed(game)]) for game in games]


def _tally_game(game: PlayedGame, runs: Sequence[_Tally]) -> GameTally:
    return GameTally(
        game_id=game.pinned.version.identifier,
        total_plays=len(runs),
        guids=[run.guid for run in runs],
        levels_completed=[len(run.completed) for run in runs],
        states=[run.state for run in runs],
        actions=[run.actions for run in runs],
        actions_by_level=[
            [] if game.is_held_out else list(enumerate(accumulate(run.completed), start=1))
            for run in runs
        ],
        resets=[run.resets for run in runs],
        total_actions=sum(run.actions for run in runs),
    )


def _score_game(game: PlayedGame, tallies: Sequence[_Tally]) -> GameScore:
    runs = [_score_run(game, tally) for tally in tallies]
    level_count = max(len(run.level_scores or []) for run in runs)
    if game.is_held_out:
        for run in runs:
            run.level_scores = run.level_actions = run.level_baseline_actions = None
    return GameScore(
        id=game.pinned.version.identifier,
        runs=runs,
        score=max(run.score for run in runs),
        actions=sum(run.actions for run in runs),
        levels_completed=max(run.levels_completed for run in runs),
        completed=any(run.completed for run in runs),
        level_count=level_count,
        resets=sum(run.resets for run in runs),
    )


def _score_run(game: PlayedGame, run: _Tally) -> RunScore:
    baselines = game.pinned.baselines
    reached = run.completed + ([] if run.state == State.WIN else [run.actions - sum(run.completed)])
    score = RunScore(
        guid=run.guid,
        score=0.0,
        levels_completed=len(run.completed),
        actions=run.actions,
        resets=run.resets,
        state=run.state,
        completed=run.state == State.WIN,
        level_scores=[0.0] * len(reached),
        level_actions=reached,
        level_baseline_actions=[-1] * len(reached),
    )
    earned = run_score(ScoreRule.RHAE, baselines, run.completed)
    if earned is None:
        score.id, score.number_of_environments = game.pinned.version.identifier, 0
        score.message = _TOO_FEW_BASELINES if baselines else _NO_BASELINE
        return score
    score.score = earned
    score.level_scores = level_scores(ScoreRule.RHAE, baselines, run.completed)
    score.level_actions = (reached + [0] * len(baselines))[: len(baselines)]
    score.level_baseline_actions = baselines
    return score


def _score_tags(games: Sequence[_Game]) -> list[TagScore]:
    """All the levels of a tag's games together, from the run of each that went furthest."""
    by_tag = defaultdict(list)
    for game, runs in games:
        furthest = _score_run(game, max(runs, key=lambda run: len(run.completed)))
        if not furthest.message:
            for tag in game.pinned.version.tags:
                by_tag[tag].append(furthest)
    return [
        TagScore(
            id=tag,
            score=weighted_score(
                level for run in runs for level in enumerate(run.level_scores or [], start=1)
            ),
            levels_completed=sum(run.levels_completed for run in runs),
            actions=sum(sum(run.level_actions or []) for run in runs),
            number_of_levels=sum(len(run.level_scores or []) for run in runs),
            number_of_environments=len(runs),
        )
        for tag, runs in by_tag.items()
    ]


def report_card(card: Scorecard, game_id: str | None = None) -> CardReport:
    return CardReport(
        **dict(score_card(card, game_id)),
        open_at=card.opened_at,
        last_update=last_update_of(card),
        published_at=card.closed_at,
    )


def report_game(card: Scorecard, game_id: str) -> GameReport:
    return GameReport(**dict(report_card(card, game_id)) | dict(tally_card(card, game_id)))
