"""Scores closed cards, and stores what lists and leaderboards show of them."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile

from django.db import transaction

from studyplatform.agents.models import CardResult, GameSet, Scorecard, SetResult
from studyplatform.agents.played import PlayedGame, games_on
from studyplatform.agents.scores.exposures import exposures_before
from studyplatform.agents.scores.leaderboard import cards_awaiting_results
from studyplatform.agents.scores.panel import panel_of
from studyplatform.agents.scores.sheet import Sheet, by_visibility
from studyplatform.play.models import LoggedAction
from studyplatform.play.sweeps import sweep
from studyplatform.scoring.scores import ScoreRule
from studyplatform.scoring.usage import Usage, total_usage, usage_in

type _UsageByRun = Mapping[int, Usage | None]


def store_awaited_results(*, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    awaiting = cards_awaiting_results().select_related("key", "release").defer("release__document")
    in_time = takewhile(lambda _: time.monotonic() < deadline, awaiting.order_by("pk")[:500])
    sweep(in_time, store_results)


def store_results(card: Scorecard) -> None:
    """Of a closed card. It is all worked out first: on SQLite a transaction holds up players."""
    games, usage = games_on(card), _usage_by_run(card)
    best = Sheet.of_best_runs(games, ScoreRule.RHAE, panel_of(card.release))
    in_all = Usage(**card.usage) if card.usage else total_usage(usage.values())
    whole = CardResult(
        card=card,
        score=best.score,
        games_completed=best.games_completed,
        levels_completed=best.levels_completed,
        actions=sum(run.actions for game in games for run in game.runs),
        cost_tokens=in_all.cost if in_all else None,
    )
    run_count = sum(len(game.runs) for game in games)
    results = [
        result
        for visibility, theirs in by_visibility(games).items()
        for result in _set_results(card, visibility, theirs, usage, run_count)
    ]
    with transaction.atomic():
        Scorecard.objects.select_for_update(no_key=True).get(pk=card.pk)
        whole.save()
        card.set_results.all().delete()
        SetResult.objects.bulk_create(results)


def _set_results(
    card: Scorecard,
    visibility: str,
    games: Sequence[PlayedGame],
    usage: _UsageByRun,
    runs_on_card: int,
) -> Iterator[SetResult]:
    sheets = {rule: Sheet.of_first_runs(games, rule, panel_of(card.release)) for rule in ScoreRule}
    runs = sheets[ScoreRule.RHAE].runs
    game_set = _game_set(card, visibility, sheets[ScoreRule.RHAE])
    exposures = exposures_before(card.key, runs)
    used = total_usage(usage.get(played.run.pk) for played in runs)
    is_wider = False
    # A total given at the close cannot be shared out among the runs.
    if card.usage and (not used or len(runs) == runs_on_card):
        used, is_wider = Usage(**card.usage), len(runs) < runs_on_card
    for rule, sheet in sheets.items():
        low, high = sheet.interval or (None, None)
        yield SetResult(
            card=card,
            game_set=game_set,
            rule=rule,
            score=sheet.score,
            low=low,
            high=high,
            games_played=len(runs),
            games_completed=sheet.games_completed,
            levels_completed=sheet.levels_completed,
            actions=sheet.actions,
            efficiency=sheet.efficiency,
            cost_tokens=used.cost if used else None,
            cost_is_wider=is_wider,
            earlier_runs=exposures.earlier_runs,
            downloads=exposures.downloads,
        )


@transaction.atomic
def _game_set(card: Scorecard, visibility: str, sheet: Sheet) -> GameSet:
    games = sorted((each.version.pk, each.game.pinned.seed, each.baselines) for each in sheet.games)
    facts = json.dumps([visibility, card.release_id, card.release_name, games])
    game_set, is_new = GameSet.objects.get_or_create(
        fingerprint=hashlib.sha256(facts.encode()).hexdigest(),
        defaults={
            "visibility": visibility,
            "release": card.release,
            "release_name": card.release_name,
            "game_count": len(sheet.games),
            "scored_games": len(sheet.scored),
            "level_count": sheet.level_count,
            "thin_levels": sheet.thin_levels,
        },
    )
    if is_new:
        game_set.versions.set(game.version for game in sheet.games)
    return game_set


def _usage_by_run(card: Scorecard) -> _UsageByRun:
    log = LoggedAction.objects.filter(run__on_card__game__card=card, reasoning__contains="_tokens")
    rows = log.order_by("run_id").values_list("run_id", "reasoning").iterator(chunk_size=500)
    return {
        run_id: total_usage(usage_in(reasoning) for _, reasoning in theirs)
        for run_id, theirs in groupby(rows, key=lambda row: row[0])
    }
