"""Reads and recounts the runs in the database."""

from collections.abc import Iterator

from studyplatform.datasets.verification.counts import (
    level_difference,
    misplaced_action,
    numbering_difference,
    recount,
)
from studyplatform.datasets.verification.replays import Claim
from studyplatform.datasets.verification.report import NO_ACTIONS, Difference, Report, Track
from studyplatform.datasets.verification.runs import LoggedRun
from studyplatform.engine.contract import Action
from studyplatform.play.models import Replay, Run
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import Study

_ERASED = "erased during the check"


def logged_runs(study: Study, report: Report, track: Track) -> Iterator[LoggedRun]:
    """One at a time, with no transaction open, so that people can go on playing."""
    ids = list(study.runs.order_by("pk").values_list("pk", "token"))
    for run_id, token in track(ids, "Runs", len(ids)):
        row = study.runs.filter(pk=run_id)
        run = row.first()
        if run and (run.replay == Replay.NO_LOG or not (run.started_at or run.action_count)):
            report.not_replayed[NO_ACTIONS].append(token)
            continue
        logged = _read(run) if run else None
        if logged is None or (logged.difference and not row.exists()):
            report.not_replayed[_ERASED].append(token)
        else:
            yield logged


def _read(run: Run) -> LoggedRun:
    # A run in play has grown since its row was read.
    actions = (
        run.actions.all() if run.ended_at else run.actions.filter(number__lte=run.action_count)
    )
    rows = actions.order_by("number").values_list(
        *("number", "level", "action_id", "data"),
        *("state", "levels_completed", "frame_hash", "frames", "status"),
    )
    log = [
        Claim(Action(action_id, data or {}), state, completed, frame_hash, bytes(frames), status)
        for _, _, action_id, data, state, completed, frame_hash, frames, status in rows
    ]
    numbers, levels = [row[0] for row in rows], [row[1] for row in rows]
    gap = numbering_difference(run.token, numbers, range(run.action_count + 1), "the log")
    unbroken = next((place for place, number in enumerate(numbers) if place != number), len(log))
    return LoggedRun(
        run=run.token,
        game=run.game_identifier,
        content_hash=run.content_hash,
        seed=run.seed,
        rules=run.rules,
        log=log[:unbroken],
        refuses_unavailable=run.policy == Run.Policy.STUDY and run.participant_id is not None,
        difference=gap or misplaced_action(run.token, levels, log) or _miscounted(run, log),
    )


def _miscounted(run: Run, log: list[Claim]) -> Difference | None:
    if not run.ended_at:  # levels are counted as a run ends
        return None
    stored = [
        LevelCount(row.level, row.actions, row.completed, row.resets) for row in run.levels.all()
    ]
    return level_difference(run.token, stored, recount(log[1:]), "the database")
