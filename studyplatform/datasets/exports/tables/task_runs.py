"""The tables of what each person did on static tasks."""

from collections.abc import Iterator
from typing import NamedTuple

from studyplatform.datasets.exports.extract import Batch
from studyplatform.datasets.exports.table import RecordTable
from studyplatform.files.columns import BOOLEAN, INTEGER, NUMBER, Column, as_json
from studyplatform.play.models import RuleDescription, Run
from studyplatform.results.task_results.runs import TaskRun, Trial, descriptions_of

TASK = "The task’s identifier, made from its content. It is `game` in other tables."
GRID = "Its rows of colours, as JSON. Empty in a public dataset, unless the task is public."


class _RunRow(NamedTuple):
    of: TaskRun
    run: Run
    set_name: str | None
    task_id: str | None
    first_rule: str | None
    final_rule: str | None


class _TrialRow(NamedTuple):
    of: TaskRun
    trial: Trial
    is_shown: bool


def _runs(batch: Batch) -> Iterator[_RunRow]:
    described = descriptions_of(batch.task_runs)
    for each in batch.task_runs:
        run, offer = each.run, batch.extract.offers.get(each.offer_id)
        task_id = offer.task_ids.get(run.game_identifier) if offer else None
        texts = described.get(run.pk, {})
        yield _RunRow(
            each,
            run,
            set_name=offer.set_name if offer and task_id else None,
            task_id=task_id,
            first_rule=texts.get(RuleDescription.Moment.FIRST),
            final_rule=texts.get(RuleDescription.Moment.FINAL),
        )


def _trials(batch: Batch) -> Iterator[_TrialRow]:
    for each in batch.task_runs:
        is_shown = batch.extract.shows_play_of(each.run.game_identifier)
        yield from (_TrialRow(each, trial, is_shown and bool(trial.shown)) for trial in each.trials)


TASK_RUNS = RecordTable[_RunRow](
    name="task_runs",
    description="A row per ended run of a task: whether it was solved, and what that took.",
    key=("run",),
    rows=_runs,
    notes="`runs` has each one’s provenance and ending. A run that a platform fault cut short does "
    "not count.",
    columns=[
        Column("run", "The run's id.", lambda row: row.run.token),
        Column(
            "participant",
            "The player's pseudonym.",
            lambda row: row.run.participant.pseudonym if row.run.participant else None,
        ),
        Column("task_set", "The set’s name. Empty for the tutorial.", lambda row: row.set_name),
        Column("task_id", "The task’s id in that set.", lambda row: row.task_id),
        Column("task", TASK, lambda row: row.run.game_identifier),
        Column(
            "trials_allowed", "For each of its test inputs.", lambda row: row.run.trials, INTEGER
        ),
        Column("solved", "Whether every test input was.", lambda row: row.of.solved, BOOLEAN),
        Column(
            "solved_on_trial",
            "If so, the most trials that any test input took.",
            lambda row: row.of.solved_on,
            INTEGER,
        ),
        Column(
            "test_inputs_solved",
            "They are taken in order, and using up one’s trials ends the run.",
            lambda row: row.run.levels_completed,
            INTEGER,
        ),
        Column("trials_used", "On all test inputs.", lambda row: len(row.of.trials), INTEGER),
        Column(
            "interrupted",
            "Whether they left the study, or went silent, in the middle of it.",
            lambda row: row.of.interrupted,
            BOOLEAN,
        ),
        Column(
            "seconds",
            "Time up to its last action, less pauses.",
            lambda row: row.of.seconds,
            NUMBER,
        ),
        Column(
            "edits",
            "Actions other than submitting and describing the rule, undo included.",
            lambda row: row.of.edits,
            INTEGER,
        ),
        Column(
            "first_rule",
            "The rule in their words, before any feedback.",
            lambda row: row.first_rule,
        ),
        Column("final_rule", "The same, at the end.", lambda row: row.final_rule),
        Column("in_results", "Whether the run counts.", lambda row: row.of.counts, BOOLEAN),
        Column(
            "imported_player",
            "For an imported run, which has no participant: the same in all of one person’s.",
            lambda row: row.of.imported_player or None,
        ),
    ],
)

TASK_TRIALS = RecordTable[_TrialRow](
    name="task_trials",
    description="A row per grid that was submitted in an ended run of a task.",
    key=("run", "test_input", "trial"),
    rows=_trials,
    columns=[
        Column("run", "The run's id.", lambda row: row.of.run.token),
        Column("task", TASK, lambda row: row.of.run.game_identifier),
        Column("test_input", "Which one, from 1.", lambda row: row.trial.test_input, INTEGER),
        Column("trial", "Which trial of it, from 1.", lambda row: row.trial.number, INTEGER),
        Column("number", "Its `number` in `actions`.", lambda row: row.trial.action, INTEGER),
        Column("correct", "Whether it was right.", lambda row: row.trial.correct, BOOLEAN),
        Column("grid", GRID, lambda row: as_json(row.trial.grid) if row.is_shown else None),
        Column("in_results", "Whether its run counts.", lambda row: row.of.counts, BOOLEAN),
    ],
)
