"""Rebuilds the logs of imported runs of tasks from `actions.csv`, so that they can be watched.

A dataset has no recordings of tasks, but the edits and the task give every frame again.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

from django.utils import timezone
from pydantic import TypeAdapter

from studyplatform.catalog.models import GameVersion
from studyplatform.datasets.imports.incoming import Log
from studyplatform.engine.contract import RESET, Action, GameFault, Outcome, Rules, TaskAction
from studyplatform.engine.recordings import fields
from studyplatform.engine.tasks.environment import TaskEnvironment
from studyplatform.engine.tasks.task import MAX_SIDE
from studyplatform.files import BadFile, Source
from studyplatform.files.text import open_text
from studyplatform.play.services.imports import CountedRun
from studyplatform.results.task_results.offers import tasks_in_sight

type _Row = Mapping[str, str]

_ACTION_IDS = {"RESET": RESET, **{each.name: each.value for each in TaskAction}}
_EDIT = TypeAdapter(
    dict[Literal["x", "y", "height", "width", "colour", "cells", "rows"], int | list[list[int]]]
)
_MISFITS = (GameFault, ValueError, TypeError, LookupError, OverflowError)


def task_logs_in(source: Source, runs: Sequence[CountedRun]) -> Iterator[tuple[CountedRun, Log]]:
    """For those whose task is installed and whose actions are not withheld, each with its task."""
    versions = tasks_in_sight(None).in_bulk(
        list({run.game_identifier for run in runs}), field_name="identifier"
    )
    wanted = {run.source_id: run for run in runs if run.game_identifier in versions}
    if not wanted:
        return
    with source.open() as file:  # a row at a time, as it can have millions
        try:
            for name, rows in groupby(csv.DictReader(open_text(file)), lambda row: row.get("run")):
                if run := wanted.pop(name or "", None):
                    task = versions[run.game_identifier]
                    yield replace(run, game_version_id=task.pk), _log(source, run, task, [*rows])
        except csv.Error:
            raise BadFile(f"{source.name} has a value that never ends; check its quotes") from None


def _log(source: Source, run: CountedRun, version: GameVersion, rows: Sequence[_Row]) -> Log:
    where = f"{source.name}, run {run.source_id!r}"
    if len(rows) != (stated := sum(level.actions for level in run.levels)):
        raise BadFile(f"{where}: it has {len(rows):,} actions, but {stated:,} in runs.csv")
    task = TaskEnvironment(version.blueprint.under(Rules(run.trials or 0, run.asks_rule)), run.seed)
    last, at = task.open().pack(), run.started_at or run.ended_at or timezone.now()
    log = [_logged(0, Action(RESET), 1, last) | {"received_at": at}]
    for number, row in enumerate(rows, 1):
        try:
            action = _action(row)
            outcome = task.step(action).pack()
        except _MISFITS:
            raise BadFile(f"{where}: action {number} is not an edit of a task") from None
        if outcome.frame_hash != row.get("frame_hash"):
            raise BadFile(f"{where}: action {number} gives another grid than its frame_hash")
        at = fields.moment(row.get("received_at")) or at
        log.append(
            _logged(number, action, last.levels_completed + 1, outcome) | {"received_at": at}
        )
        last = outcome
    return log


def _action(row: _Row) -> Action:
    data = _EDIT.validate_json(row["edit"] or "{}", strict=True)
    if not {data.get("height", 1), data.get("width", 1)} <= {*range(1, MAX_SIDE + 1)}:
        raise ValueError("no grid has this size")
    return Action(_ACTION_IDS[row["action"]], {str(key): value for key, value in data.items()})


def _logged(number: int, action: Action, level: int, outcome: Outcome) -> dict[str, object]:
    return {
        "number": number,
        "action_id": action.id,
        "data": dict(action.data) or None,
        "level": level,
        "state": str(outcome.state),
        "levels_completed": outcome.levels_completed,
        "available_actions": outcome.available_actions,
        "status": outcome.status,
        "frame_hash": outcome.frame_hash,
        "frames": outcome.frames,
    }
