"""Finds, or makes, the game sets on which a closed card is compared with others."""

import hashlib
import json
from collections.abc import Iterator

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from studyplatform.agents.models import CardResult, GameSet, Scorecard, SetResult
from studyplatform.agents.scored import StoredCard, by_visibility
from studyplatform.scoring.cards import ScoredCard
from studyplatform.scoring.scores import ScoreRule

type _Entry = tuple[GameSet, StoredCard]


def sets_for(card: Scorecard, scored: StoredCard) -> Iterator[_Entry]:
    """Each with the card's first runs of its games."""
    if card.is_aborted:
        return
    first_runs = ScoredCard(scored.counted).first_runs()
    for visibility, theirs in by_visibility(first_runs).items():
        if card.competition:
            yield from _leaderboards_for(card, visibility, theirs)
        else:
            yield _own_set(card, visibility, theirs), theirs


def _leaderboards_for(card: Scorecard, visibility: str, scored: StoredCard) -> list[_Entry]:
    """A competition covers whatever games its key had, and those change with the catalogue.

    So it joins every leaderboard whose games it has, and starts one only if it brings more to
    compare: a game with baselines or, where no game has any, a game that it played.
    """
    games, entries, wider = scored.games, list[_Entry](), []
    for board in _leaderboards(card, visibility):
        members = set(board.versions.values_list("pk", flat=True))
        shared = ScoredCard([game for game in games if game.version.pk in members])
        if _fingerprint(card, visibility, shared) == board.fingerprint:
            entries.append((board, shared))
        elif len(shared.games) == len(games) < len(members):
            wider.append(board)
    telling = {game.pinned for game in games if game.baselines} or {
        game.pinned for game in games if game.runs
    }
    if telling and not any(
        telling <= {game.pinned for game in shared.games} for _, shared in entries
    ):
        entries.append((_own_set(card, visibility, scored), scored))
        # Earlier competitions that have all of its games join it when they are scored again.
        CardResult.objects.filter(
            card__competition=True, card__set_results__game_set__in=wider
        ).delete()
    return entries


def _leaderboards(card: Scorecard, visibility: str) -> QuerySet[GameSet]:
    ranked = SetResult.objects.filter(game_set=OuterRef("pk"), card__competition=True)
    return GameSet.objects.filter(
        Exists(ranked), visibility=visibility, release=card.release, release_name=card.release_name
    )


def _own_set(card: Scorecard, visibility: str, scored: StoredCard) -> GameSet:
    games = scored.games
    unscored = sorted(game.id for game in games if not game.baselines)
    facts = {
        "visibility": visibility,
        "release": card.release,
        "release_name": card.release_name,
        "game_count": len(games),
        "scored_games": len(games) - len(unscored),
        "unscored_games": unscored,
        "level_count": scored.level_count,
        "unestimated_games": scored.unestimated_games,
        "why_no_population": scored.why_no_population or "",
        "peoples_scores": {rule: scored.under(rule).peoples_score for rule in ScoreRule},
    }
    with transaction.atomic():
        game_set, is_new = GameSet.objects.update_or_create(
            facts, fingerprint=_fingerprint(card, visibility, scored)
        )
        if is_new:
            game_set.versions.set(game.version for game in games)
    return game_set


def _fingerprint(card: Scorecard, visibility: str, scored: StoredCard) -> str:
    members = sorted((game.version.pk, game.pinned.seed, game.baselines) for game in scored.games)
    facts = json.dumps([visibility, card.release_id, card.release_name, members])
    return hashlib.sha256(facts.encode()).hexdigest()
