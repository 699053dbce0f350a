"""A scored card, as `score` and `run_agent` print it."""

import json
from typing import Any

from studyplatform.cli.management.base import as_text, plain_table
from studyplatform.scoring.cards import GameNote, ScoredCard, ScoredGame
from studyplatform.scoring.scores import ScoreRule


def card_as_json(card: ScoredCard[Any], rule: ScoreRule, baselines: str, **more: object) -> str:
    totals = {
        "score": card.score,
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
    return json.dumps(totals | more | {"by_game": [*map(_record_of, card.games)]}, indent=2)


def _record_of(game: ScoredGame[Any]) -> dict[str, object]:
    has_levels = game.run and not game.run.is_withheld
    return {
        "game": game.id,
        "score": game.score,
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


def card_as_text(card: ScoredCard[Any], rule: ScoreRule, baselines: str) -> str:
    table = plain_table("game", "runs", "completed", "levels", "actions", f"score ({rule})")
    for game in card.games:
        score = "" if game.score is None else f"{game.score:.2f}"
        table.add_row(
            game.id,
            str(len(game.runs)),
            "yes" if game.won else "no",
            _share(game.levels_completed, game.level_count),
            f"{game.actions:,}",
            ", ".join(filter(None, [score, game.note])),
        )
    total = f"unknown, {GameNote.WITHHELD}" if card.score is None else f"{card.score:.2f}"
    lines = {
        f"Score ({rule})": total,
        "No baseline, so counted as 0": ", ".join(card.unscored_games),
        "Practice, so left out": ", ".join(card.practice_games),
        "Baselines": baselines,
        "Games completed": _share(card.games_completed, len(card.games)),
        "Levels completed": _share(card.levels_completed, card.level_count),
        "Actions": f"{card.actions:,}",
        "Efficiency (η)": card.efficiency and f"{card.efficiency:.2f}",
    }
    return as_text(table) + "\n".join(f"{name}: {text}" for name, text in lines.items() if text)


def _share(part: int, whole: int | None) -> str:
    return f"{part} of {whole}" if whole else str(part)
