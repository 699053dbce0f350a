"""Scores closed cards, and stores what lists and leaderboards show of them."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db import transaction

from studyplatform.agents.models import CardResult, GameSet, Scorecard, SetResult
from studyplatform.agents.queries import cards_awaiting_results, exposures_before
from studyplatform.agents.scored import StoredCard, scored_card
from studyplatform.agents.services.game_sets import sets_for
from studyplatform.jobs.queue import Job, work_through_backlog
from studyplatform.play.models import LoggedAction
from studyplatform.scoring.population_report import PopulationFigures
from studyplatform.scoring.scores import ScoreRule
from studyplatform.scoring.ties import packed_draws
from studyplatform.scoring.usage import TokenUsage, total_usage, usage_in

type _UsageByRun = Mapping[int, TokenUsage | None]


def store_awaited_results(*, seconds: float) -> None:
    awaiting = cards_awaiting_results().select_related("key", "release").defer("release__document")
    work_through_backlog(
        Job.SCORE_CLOSED_CARDS, awaiting.order_by("pk")[:500], store_results, seconds
    )


def store_results(card: Scorecard) -> None:
    """Of a closed card. It is all worked out first: on SQLite a transaction holds up players."""
    official, usage = scored_card(card), _usage_by_run(card)
    whole = {rule: official.under(rule) for rule in ScoreRule}
    in_all = TokenUsage(**card.usage) if card.usage else total_usage(usage.values())
    card_result = CardResult(
        card=card,
        **whole_scores(whole[ScoreRule.RHAE]),
        unscored_games=official.unscored_games,
        games_completed=official.games_completed,
        levels_completed=official.levels_completed,
        actions=official.actions,
        cost_tokens=in_all.cost if in_all else None,
    )
    set_results = [
        result
        for game_set, first_runs in sets_for(card, official)
        for result in _set_results(card, game_set, first_runs, whole, usage)
    ]
    with transaction.atomic():
        Scorecard.objects.select_for_update(no_key=True).get(pk=card.pk)
        card_result.save()
        card.set_results.all().delete()
        SetResult.objects.bulk_create(set_results)


def whole_scores(card: StoredCard) -> dict[str, Any]:
    """By the names of a result's fields, as in `first_run_scores`."""
    return {"score": card.score or 0, **dict(PopulationFigures.of(card.population))}


def first_run_scores(first: StoredCard) -> dict[str, Any]:
    found = first.population
    low, high = found.interval if found else (None, None)
    return {
        "first_run_mean": first.score if any(game.baselines for game in first.games) else None,
        "first_run_population": found.score if found else None,
        "first_run_low": low,
        "first_run_high": high,
        "first_run_draws": packed_draws(found) if found else b"",
    }


def _set_results(
    card: Scorecard,
    game_set: GameSet,
    first_runs: StoredCard,
    whole: Mapping[ScoreRule, StoredCard],
    usage: _UsageByRun,
) -> Iterator[SetResult]:
    runs = [run for game in first_runs.games for run in game.runs]
    runs_on_card = sum(len(each.runs) for each in whole[ScoreRule.RHAE].games)
    exposures = exposures_before(card.key, first_runs)
    used = total_usage(usage.get(played.run.pk) for played in runs)
    is_wider = False
    # A total given at the close cannot be shared out among the runs.
    if card.usage and (not used or len(runs) == runs_on_card):
        used, is_wider = TokenUsage(**card.usage), len(runs) < runs_on_card
    for rule in ScoreRule:
        first = first_runs.under(rule)
        yield SetResult(
            card=card,
            game_set=game_set,
            rule=rule,
            **whole_scores(whole[rule]),
            **first_run_scores(first),
            card_games=len(whole[rule].counted),
            games_played=len(runs),
            games_completed=first.games_completed,
            levels_completed=first.levels_completed,
            actions=first.actions,
            efficiency=first.efficiency,
            cost_tokens=used.cost if used else None,
            cost_is_wider=is_wider,
            earlier_runs=exposures.earlier_runs,
            downloads=exposures.downloads,
        )


def _usage_by_run(card: Scorecard) -> _UsageByRun:
    log = LoggedAction.objects.filter(run__on_card__game__card=card, reasoning__contains="_tokens")
    reasonings = log.values_list("reasoning", flat=True)
    return {  # run by run, as a whole card's reasoning can take gigabytes
        run_id: total_usage(map(usage_in, reasonings.filter(run_id=run_id)))
        for run_id in log.order_by("run_id").values_list("run_id", flat=True).distinct()
    }
