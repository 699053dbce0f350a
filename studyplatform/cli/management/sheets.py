"""A score sheet, as `score` and `run_agent` print it."""

import json
from dataclasses import asdict

from rich import box
from rich.console import Console
from rich.table import Table

from studyplatform.agents.offline.sheet import NO_BASELINE, PRACTICE, WITHHELD, OfflineSheet


def sheet_as_json(sheet: OfflineSheet, **more: object) -> str:
    by_game = [asdict(game) for game in sheet.games]
    return json.dumps(sheet.totals() | more | {"by_game": by_game}, indent=2)


def sheet_as_text(sheet: OfflineSheet) -> str:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("game", overflow="fold")
    for name in ("runs", "completed", "levels", "actions", f"score ({sheet.rule})"):
        table.add_column(name, justify="right")
    for game in sheet.games:
        score = "" if game.score is None else f"{game.score:.2f}"
        table.add_row(
            game.game,
            str(game.runs),
            "yes" if game.completed else "no",
            _share(game.levels_completed, game.level_count),
            f"{game.actions:,}",
            ", ".join(filter(None, [score, game.note])),
        )
    console = Console(markup=False, highlight=False, emoji=False)
    with console.capture() as printed:
        console.print(table)
    totals = sheet.totals()
    lines = {
        f"Score ({sheet.rule})": f"unknown, {WITHHELD}"
        if sheet.score is None
        else f"{sheet.score:.2f}",
        "No baseline, so counted as 0": ", ".join(sheet.noted(NO_BASELINE)),
        "Practice, so left out": ", ".join(sheet.noted(PRACTICE)),
        "Baselines": sheet.baselines,
        "Games completed": _share(totals["games_completed"], totals["games"]),
        "Levels completed": _share(totals["levels_completed"], totals["levels"]),
        "Actions": f"{totals['actions']:,}",
        "Efficiency (η)": totals["efficiency"] and f"{totals['efficiency']:.2f}",
    }
    return printed.get() + "\n".join(f"{name}: {text}" for name, text in lines.items() if text)


def _share(part: int, whole: int | None) -> str:
    return f"{part} of {whole}" if whole else str(part)
