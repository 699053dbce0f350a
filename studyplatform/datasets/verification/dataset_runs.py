"""Replays and recounts the runs in a dataset."""

from collections import defaultdict
from collections.abc import Iterator

from studyplatform.datasets.verification.counts import level_difference, misplaced_action, recount
from studyplatform.datasets.verification.dataset_files import Dataset, Options, Unreadable
from studyplatform.datasets.verification.dataset_logs import (
    ActionRows,
    agreed_log,
    recorded_lines,
    recording_name,
)
from studyplatform.datasets.verification.dataset_tables import RunRow, Tables
from studyplatform.datasets.verification.report import NO_ACTIONS, Difference, Report, Track
from studyplatform.datasets.verification.runs import LoggedRun
from studyplatform.play.models import Replay, Run


def logged_runs(
    dataset: Dataset, options: Options, tables: Tables, report: Report, track: Track
) -> Iterator[LoggedRun]:
    files = (
        ActionRows("actions.csv", dataset.csv_rows("actions")),
        ActionRows("actions.parquet", dataset.parquet_rows("actions")),
    )
    withheld: defaultdict[str, list[str]] = defaultdict(list)
    games_shown = set()
    for run in track(tables.runs, "Runs", len(tables.runs)):
        has_log = run.replay != Replay.NO_LOG
        in_csv, in_parquet = (file.take(run) if has_log else [] for file in files)
        if not (in_csv or in_parquet or dataset.has(recording_name(run))):
            if not (has_log and run.actions):
                report.not_replayed[NO_ACTIONS].append(run.run)
                continue
            if options.public:
                withheld[run.game].append(run.run)
                continue
        games_shown.add(run.game)
        lines = unreadable = None
        try:
            lines = recorded_lines(dataset, run) if options.recordings and not run.is_task else None
        except Unreadable as failure:
            unreadable = failure.difference
        log, difference = agreed_log(run, in_csv, in_parquet, lines)
        if not difference:
            difference = misplaced_action(run.run, [1, *(row.get("level") for row in in_csv)], log)
        if not difference and run.end_reason and not run.is_task:
            counts = tables.counts_of(run)
            difference = level_difference(run.run, counts, recount(log[1:]), "levels.csv")
        yield LoggedRun(
            run=run.run,
            game=run.game,
            content_hash=run.game_hash or "",
            seed=run.seed,
            log=log,
            refuses_unavailable=_was_played_in_a_study(run),
            difference=unreadable or difference,
            rules=run.rules,
        )
    for game, runs in withheld.items():
        if game in games_shown:
            what = f"its actions are missing, though the dataset has others of {game}"
            report.differences += [Difference(f"run {run}", what) for run in runs]
        else:
            report.not_replayed["the public dataset withholds the actions"] += runs
    for file in files:
        report.add(file.stray())


def _was_played_in_a_study(run: RunRow) -> bool:
    return run.policy == Run.Policy.STUDY and run.participant is not None
