"""Finds, or makes, the game sets on which a closed card is compared with others."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from studyplatform.agents.models import CardResult, GameSet, Scorecard, SetResult
from studyplatform.agents.played import PlayedGame
from studyplatform.agents.scores.sheet import ScoreSheet, by_visibility, panel_of
from studyplatform.scoring.scores import ScoreRule

type _Place = tuple[GameSet, Sequence[PlayedGame]]


def sets_for(card: Scorecard, games: Sequence[PlayedGame]) -> Iterator[_Place]:
    """Each with the card's first runs of its games."""
    if card.is_aborted:
        return
    first_runs = [game.first_run_only for game in games if not game.is_only_practice]
    for visibility, theirs in by_visibility(first_runs).items():
        if card.competition:
            yield from _leaderboards_for(card, visibility, theirs)
        else:
            yield _own_set(card, visibility, theirs), theirs


def _leaderboards_for(
    card: Scorecard, visibility: str, games: Sequence[PlayedGame]
) -> list[_Place]:
    """A competition covers whatever games its key had, and those change with the catalogue.

    So it joins every leaderboard whose games it has, and starts one only if it brings more to
    compare: a game with baselines or, where no game has any, a game that it played.
    """
    places, wider = list[_Place](), []
    for board in _leaderboards(card, visibility):
        members = set(board.versions.values_list("pk", flat=True))
        shared = [game for game in games if game.pinned.version_id in members]
        if _fingerprint(card, visibility, shared) == board.fingerprint:
            places.append((board, shared))
        elif len(shared) == len(games) < len(members):
            wider.append(board)
    telling = {game.pinned for game in games if game.pinned.baselines} or {
        game.pinned for game in games if game.runs
    }
    if telling and not any(telling <= {game.pinned for game in shared} for _, shared in places):
        places.append((_own_set(card, visibility, games), games))
        # Earlier competitions that have all of its games join it when they are scored again.
        CardResult.objects.filter(
            card__competition=True, card__set_results__game_set__in=wider
        ).delete()
    return places


def _leaderboards(card: Scorecard, visibility: str) -> QuerySet[GameSet]:
    ranked = SetResult.objects.filter(game_set=OuterRef("pk"), card__competition=True)
    return GameSet.objects.filter(
        Exists(ranked), visibility=visibility, release=card.release, release_name=card.release_name
    )


def _own_set(card: Scorecard, visibility: str, games: Sequence[PlayedGame]) -> GameSet:
    sheets = {rule: ScoreSheet.of(games, rule, panel_of(card.release)) for rule in ScoreRule}
    unscored = sorted(game.pinned.version.identifier for game in games if not game.pinned.baselines)
    facts = {
        "visibility": visibility,
        "release": card.release,
        "release_name": card.release_name,
        "game_count": len(games),
        "scored_games": len(games) - len(unscored),
        "unscored_games": unscored,
        "level_count": sheets[ScoreRule.RHAE].level_count,
        "thin_levels": sheets[ScoreRule.RHAE].thin_levels,
        "peoples_scores": {rule: sheet.peoples_score for rule, sheet in sheets.items()},
    }
    with transaction.atomic():
        game_set, is_new = GameSet.objects.update_or_create(
            facts, fingerprint=_fingerprint(card, visibility, games)
        )
        if is_new:
            game_set.versions.set(game.pinned.version for game in games)
    return game_set


def _fingerprint(card: Scorecard, visibility: str, games: Sequence[PlayedGame]) -> str:
    pinned = (game.pinned for game in games)
    members = sorted((each.version_id, each.seed, each.baselines or []) for each in pinned)
    facts = json.dumps([visibility, card.release_id, card.release_name, members])
    return hashlib.sha256(facts.encode()).hexdigest()
