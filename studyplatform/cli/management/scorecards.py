"""A scored card, as `score` and `run_agent` print it."""

import json
from typing import Any

from studyplatform.cli.management.base import as_text, plain_table
from studyplatform.files.sources import printable
from studyplatform.scoring.cards import GameNote, ScoredCard, ScoredGame
from studyplatform.scoring.population_report import PopulationFigures, PopulationReport
from studyplatform.scoring.scores import ScoreRule


def card_as_json(
    card: ScoredCard[Any],
    population: PopulationReport,
    rule: ScoreRule,
    baselines: str,
    **more: object,
) -> str:
    totals = {
        "score": card.score,
        **population.model_dump(exclude={"by_game"}),
        "rule": rule,
        "baselines": baselines,
        "games": len(card.games),
        "games_scored": len(card.scored),
        "unscored_games": card.unscored_games,
        "practice_games": card.practice_games,
        "games_completed": card.games_completed,
        "levels": card.level_count,
        "levels_completed": card.levels_completed,
        "actions": card.actions,
        "efficiency": card.efficiency,
    }
    games = [_record_of(game, population.of_game(game.id)) for game in card.games]
    return json.dumps(totals | more | {"by_game": games}, indent=2)


def _record_of(game: ScoredGame[Any], population: PopulationFigures) -> dict[str, object]:
    has_levels = game.run and not game.run.is_withheld
    return {
        "game": game.id,
        "score": game.score,
        **dict(population),
        "note": game.note or "",
        "runs": len(game.runs),
        "completed": game.won,
        "levels_completed": game.levels_completed,
        "level_count": game.level_count or None,
        "actions": game.actions,
        "level_actions": game.completed if has_levels else None,
        "level_baselines": game.baselines or None,
        "level_scores": game.level_scores if has_levels and game.baselines else None,
    }


def card_as_text(
    card: ScoredCard[Any], population: PopulationReport, rule: ScoreRule, baselines: str
) -> str:
    has_column = any(each.stated for each in population.by_game.values())
    more = ["population (95% interval)"] * has_column
    table = plain_table("game", "runs", "completed", "levels", "actions", f"score ({rule})", *more)
    for game in card.games:
        score = "" if game.score is None else f"{game.score:.2f}"
        table.add_row(
            game.id,
            str(len(game.runs)),
            "yes" if game.won else "no",
            _share(game.levels_completed, game.level_count),
            f"{game.actions:,}",
            ", ".join(filter(None, [score, game.note])),
            *[_with_interval(population.of_game(game.id))] * has_column,
        )
    total = f"unknown, {GameNote.WITHHELD}" if card.score is None else f"{card.score:.2f}"
    lines = {
        f"Score ({rule})": total,
        "No baseline, so counted as 0": ", ".join(card.unscored_games),
        f"Population score ({rule})": _with_interval(population, "95% interval ")
        or f"none, since {printable(population.population_note)}",
        "No estimate, so counted as 0 in the population score": printable(
            ", ".join(population.unestimated_games)
        ),
        "Practice, so left out": ", ".join(card.practice_games),
        "Baselines": baselines,
        "Games completed": _share(card.games_completed, len(card.games)),
        "Levels completed": _share(card.levels_completed, card.level_count),
        "Actions": f"{card.actions:,}",
        "Efficiency (η)": card.efficiency and f"{card.efficiency:.2f}",
    }
    return as_text(table) + "\n".join(f"{name}: {text}" for name, text in lines.items() if text)


def _with_interval(figures: PopulationFigures, label: str = "") -> str:
    if not figures.stated:
        return ""
    score, (low, high) = figures.stated
    return f"{score:.2f} ({label}{low:.2f} to {high:.2f})"


def _share(part: int, whole: int | None) -> str:
    return f"{part} of {whole}" if whole else str(part)
