"""Audits the games in a folder, and prints a Markdown table with a row per level.

    python benchmarks/audits.py games --actions 50000

It needs no database. Its figures are those of `studyplatform audit_game` with the same options.
"""

import argparse
import resource
from pathlib import Path

from studyplatform.bots.audit.plan import DEFAULT_ACTIONS, AuditPlan
from studyplatform.bots.audit.report import AuditPlayer, AuditReport, Tally, as_percent
from studyplatform.bots.audit.runner import run_audit
from studyplatform.engine.environments import build_environment
from studyplatform.engine.folders import GameFolder, find_game_folders, read_game_folder


def audit(game: GameFolder, actions: int, seed: int) -> AuditReport:
    plan = AuditPlan(
        game=game.metadata.game_id,
        blueprint=game.blueprint,
        level_count=build_environment(game.blueprint, seed=0).open().level_count,
        solution=game.solution,
        baseline_actions=game.metadata.baseline_actions,
        is_practice="practice" in (game.metadata.tags or []),
        actions=actions,
        seed=seed,
    )
    return run_audit(plan).report


def cells(tally: Tally | None, *, with_pace: bool) -> str:
    if tally is None:
        return "not reached | |" if with_pace else "not reached |"
    text = f"{tally.wins}/{tally.attempts:,} | {as_percent(tally.upper_bound)}"
    return f"{text} | {f'{tally.actions_per_win:,}' if tally.wins else ''}" if with_pace else text


def print_levels(report: AuditReport) -> None:
    for level in report.levels:
        name = f"`{report.game}`" if level.level == 1 else ""
        row = [
            cells(level.tallies.get(p), with_pace=p != AuditPlayer.CUT_RANDOM) for p in AuditPlayer
        ]
        print(
            f"| {name} | {level.level} | {level.reference or ''} | {' | '.join(row)} |", flush=True
        )


def print_health(reports: list[AuditReport]) -> None:
    print("\n| Game | Steps | Median ms | 99th percentile ms | Problems |\n|---|--:|--:|--:|---|")
    for report in reports:
        time = report.step_time
        times = f"{time.steps:,} | {time.median_ms:g} | {time.p99_ms:g}" if time else "| |"
        print(f"| `{report.game}` | {times} | {' '.join(report.problems) or 'none'} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("root", metavar="DIR", type=Path)
    parser.add_argument("--actions", type=int, default=DEFAULT_ACTIONS, help="per agent and level")
    parser.add_argument("--seed", type=int, default=0, help="for the agents")
    options = parser.parse_args()
    if not (folders := find_game_folders(options.root)):
        parser.error(f"there are no games in {options.root}")
    print(
        "| Game | Level | Solution | Cut random | Bound | Uncut random | Bound | Actions a win "
        f"| Explorer | Bound | Actions a win |\n|---|{'--:|' * 10}"
    )
    reports = []
    for game in map(read_game_folder, folders):
        reports.append(audit(game, options.actions, options.seed))
        print_levels(reports[-1])
    print_health(reports)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"\n{usage.ru_utime + usage.ru_stime:.0f} CPU seconds")


if __name__ == "__main__":
    main()
