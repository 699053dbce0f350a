"""Scores closed cards, and stores what lists and leaderboards show of them."""

from collections.abc import Iterator, Mapping, Sequence

from django.db import transaction

from studyplatform.agents.models import CardResult, GameSet, Scorecard, SetResult
from studyplatform.agents.played import PlayedGame, games_on
from studyplatform.agents.scores.leaderboard import cards_awaiting_results
from studyplatform.agents.scores.sheet import ScoreSheet, exposures_before, panel_of
from studyplatform.agents.services.game_sets import sets_for
from studyplatform.jobs.queue import Job, take_turn
from studyplatform.play.models import LoggedAction
from studyplatform.scoring.scores import ScoreRule
from studyplatform.scoring.usage import TokenUsage, total_usage, usage_in

type _UsageByRun = Mapping[int, TokenUsage | None]


def store_awaited_results(*, seconds: float) -> None:
    awaiting = cards_awaiting_results().select_related("key", "release").defer("release__document")
    take_turn(Job.SCORE_CLOSED_CARDS, awaiting.order_by("pk")[:500], store_results, seconds)


def store_results(card: Scorecard) -> None:
    """Of a closed card. It is all worked out first: on SQLite a transaction holds up players."""
    games, usage = games_on(card), _usage_by_run(card)
    whole = {rule: ScoreSheet.of(games, rule) for rule in ScoreRule}
    official = whole[ScoreRule.RHAE]
    in_all = TokenUsage(**card.usage) if card.usage else total_usage(usage.values())
    card_result = CardResult(
        card=card,
        score=official.score,
        unscored_games=official.unscored_games,
        games_completed=official.games_completed,
        levels_completed=official.levels_completed,
        actions=official.actions,
        cost_tokens=in_all.cost if in_all else None,
    )
    set_results = [
        result
        for game_set, first_runs in sets_for(card, games)
        for result in _set_results(card, game_set, first_runs, whole, usage)
    ]
    with transaction.atomic():
        Scorecard.objects.select_for_update(no_key=True).get(pk=card.pk)
        card_result.save()
        card.set_results.all().delete()
        SetResult.objects.bulk_create(set_results)


def _set_results(
    card: Scorecard,
    game_set: GameSet,
    first_runs: Sequence[PlayedGame],
    whole: Mapping[ScoreRule, ScoreSheet],
    usage: _UsageByRun,
) -> Iterator[SetResult]:
    runs = [run for game in first_runs for run in game.runs]
    runs_on_card = sum(len(each.game.runs) for each in whole[ScoreRule.RHAE].games)
    exposures = exposures_before(card.key, runs)
    used = total_usage(usage.get(played.run.pk) for played in runs)
    is_wider = False
    # A total given at the close cannot be shared out among the runs.
    if card.usage and (not used or len(runs) == runs_on_card):
        used, is_wider = TokenUsage(**card.usage), len(runs) < runs_on_card
    for rule in ScoreRule:
        sheet = ScoreSheet.of(first_runs, rule, panel_of(card.release))
        low, high = sheet.interval or (None, None)
        yield SetResult(
            card=card,
            game_set=game_set,
            rule=rule,
            score=whole[rule].score,
            card_games=len(whole[rule].counted),
            first_run_mean=sheet.score if game_set.scored_games else None,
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


def _usage_by_run(card: Scorecard) -> _UsageByRun:
    log = LoggedAction.objects.filter(run__on_card__game__card=card, reasoning__contains="_tokens")
    reasonings = log.values_list("reasoning", flat=True)
    return {  # run by run, as a whole card's reasoning can take gigabytes
        run_id: total_usage(map(usage_in, reasonings.filter(run_id=run_id)))
        for run_id in log.order_by("run_id").values_list("run_id", flat=True).distinct()
    }
