"""Scores: performance against human baselines, as a percentage, under a named rule."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from statistics import fmean


class ScoreRule(StrEnum):
    RHAE = "rhae"
    RHAE_100 = "rhae-100"
    PREVIEW = "preview"
    LINEAR = "linear"


WEIGHTED_RULES = (ScoreRule.RHAE, ScoreRule.RHAE_100)


def level_score(rule: ScoreRule, baseline: float, actions: int) -> float:
    """Of a completed level. One that took no action of its own scores 0, as in the toolkit."""
    if actions <= 0 or baseline <= 0:
        return 0.0
    match rule:
        case ScoreRule.RHAE:
            return min((baseline / actions) ** 2 * 100, 115.0)
        case ScoreRule.RHAE_100:
            return min((baseline / actions) ** 2 * 100, 100.0)
        case ScoreRule.PREVIEW:
            return min(baseline / actions * 100, 100.0)
        case ScoreRule.LINEAR:
            return max(0.0, (1 - (actions - baseline) / baseline) * 100)


def level_scores(
    rule: ScoreRule, baselines: Sequence[float], completed: Sequence[int]
) -> list[float]:
    """One for each baseline. `completed` holds the actions on the levels completed, in order."""
    scores = [level_score(rule, *level) for level in zip(baselines, completed, strict=False)]
    return scores + [0.0] * (len(baselines) - len(scores))


def weighted_score(levels: Iterable[tuple[int, float]]) -> float:
    """The mean of scores by their level's number, capped at the weighted share completed."""
    weights = weights_completed = 0
    total = 0.0
    for number, score in levels:
        weights += number
        weights_completed += number if score > 0 else 0
        total += score * number
    return min(total / weights, weights_completed / weights * 100) if weights else 0.0


def game_score(rule: ScoreRule, baselines: Sequence[float], completed: Sequence[int]) -> float:
    scores = level_scores(rule, baselines, completed)
    if rule in WEIGHTED_RULES:
        return weighted_score(enumerate(scores, start=1))
    return fmean(scores) if scores else 0.0


def run_score(
    rule: ScoreRule, baselines: Sequence[float] | None, completed: Sequence[int]
) -> float | None:
    """None where the toolkit gives no score: with no baselines, or too few for this run."""
    if not baselines or len(baselines) < len(completed):
        return None
    return game_score(rule, baselines, completed)


def total_score(games: Iterable[float | None]) -> float:
    """The toolkit's total, and the only one: the mean over games, with 0 for one with no score."""
    return fmean([score or 0.0 for score in games] or [0.0])


def efficiency(games: Iterable[tuple[Sequence[float], Sequence[int]]]) -> float | None:
    """η = Σh / Σa over completed levels, from each game's baselines and its completed counts."""
    levels = [level for game in games for level in zip(*game, strict=False)]
    actions = sum(taken for _, taken in levels)
    return sum(baseline for baseline, _ in levels) / actions if actions else None


def cost_tokens(input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
    """Usage in output tokens' worth. `input_tokens` includes the cached ones."""
    return cached_tokens / 60 + (input_tokens - cached_tokens) / 6 + output_tokens
