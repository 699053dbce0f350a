"""The tables of figures on static tasks: per set, per task and per wrong answer."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from studyplatform.datasets.exports.extract import Extract
from studyplatform.datasets.exports.table import TaskFigureTable
from studyplatform.datasets.exports.tables.task_runs import GRID, TASK
from studyplatform.files.columns import INTEGER, NUMBER, Column, as_json, as_share
from studyplatform.results.task_results.sets import SetResults, TaskResults, WrongAnswer
from studyplatform.scoring.baselines import Interval
from studyplatform.scoring.crossed import FEWEST_TO_VARY

_TRIALS = "For each test input. Runs that differ in this are never pooled."


class _Wrong(NamedTuple):
    task: TaskResults
    answer: WrongAnswer
    is_shown: bool


def _wrong_answers(extract: Extract, sets: Sequence[SetResults]) -> Iterator[_Wrong]:
    for task in (task for each in sets for task in each.tasks):
        is_shown = extract.shows_play_of(task.identifier)
        yield from (_Wrong(task, answer, is_shown) for answer in task.wrong_answers)


def _ends(name: str, meaning: str, read: Callable[[Any], Interval | None]) -> list[Column[Any]]:
    """`read` is given the row's figures."""

    def end(index: int) -> Callable[[Any], float | None]:
        return lambda row: as_share(ends[index]) if (ends := read(row.figures)) else None

    return [
        Column(f"{name}_low", f"{meaning}: the lower end.", end(0), NUMBER),
        Column(f"{name}_high", "The upper end.", end(1), NUMBER),
    ]


def _by_trial(trials: int, read: Callable[[int], float | None]) -> str | None:
    values = [read(trial) for trial in range(1, trials + 1)]
    return None if None in values else " ".join(map(str, values))


TASK_SETS = TaskFigureTable[SetResults](
    name="task_sets",
    description="A row per set of tasks: the share that the average person solves.",
    key=("task_set", "trials_allowed"),
    rows=lambda _, sets: sets,
    notes="Shares are of the tasks that were attempted, and are rounded to four places. The "
    "intervals allow for one person’s results going together. They need "
    f"{FEWEST_TO_VARY} people and, unless they are for a set whose every task was attempted, "
    f"{FEWEST_TO_VARY} tasks.",
    columns=[
        Column("task_set", "The set’s name.", lambda row: row.name),
        Column("trials_allowed", _TRIALS, lambda row: row.trials, INTEGER),
        Column("n_tasks", "Its tasks in this study.", lambda row: len(row.tasks), INTEGER),
        Column(
            "n_tasks_attempted",
            "Those with a counted run.",
            lambda row: len(row.figures.attempted),
            INTEGER,
        ),
        Column("n_people", "People with a counted run.", lambda row: row.figures.people, INTEGER),
        Column("n_runs", "Counted runs.", lambda row: row.figures.runs, INTEGER),
        Column(
            "fraction_of_tasks_solved",
            "By the average person: the mean of the tasks’ solve rates.",
            lambda row: as_share(row.figures.fraction_of_tasks_solved),
            NUMBER,
        ),
        *_ends("ci", "Its 95% interval, for these tasks", lambda of: of.interval),
        *_ends(
            "like_tasks_ci",
            "The same, with the tasks taken as a sample too",
            lambda of: of.interval_for_like_tasks,
        ),
        Column(
            "fraction_by_trial",
            "The same share within 1, 2 and more trials, separated by spaces.",
            lambda row: _by_trial(row.trials, lambda n: as_share(row.figures.fraction_within(n))),
        ),
        Column(
            "n_interrupted",
            "Counted runs that someone left in the middle. They count as unsolved.",
            lambda row: row.figures.interrupted,
            INTEGER,
        ),
        Column(
            "n_never_begun",
            "Runs that were still to come for those who left early.",
            lambda row: row.never_begun,
            INTEGER,
        ),
        *_ends("drop_out", "The share if none or all of those were solved", lambda of: of.bounds),
        Column(
            "solved_by_one",
            "The share that at least one person solved.",
            lambda row: as_share(row.figures.share_solved_by(1)),
            NUMBER,
        ),
        Column(
            "solved_by_two",
            "The share that at least two solved.",
            lambda row: as_share(row.figures.share_solved_by(2)),
            NUMBER,
        ),
    ],
)

TASKS = TaskFigureTable[TaskResults](
    name="tasks",
    description="A row per task: how many solved it, by which trial, in what time and edits.",
    key=("task_set", "trials_allowed", "task_id"),
    rows=lambda _, sets: (task for each in sets for task in each.tasks),
    notes="Medians are upper medians.",
    columns=[
        Column("task_set", "The set’s name.", lambda row: row.set_name),
        Column("trials_allowed", _TRIALS, lambda row: row.trials, INTEGER),
        Column("task_id", "The task’s id in that set.", lambda row: row.task_id),
        Column("task", TASK, lambda row: row.identifier),
        Column("n_attempted", "Counted runs.", lambda row: row.figures.attempted, INTEGER),
        Column("n_solved", "Those that solved it.", lambda row: row.figures.solved, INTEGER),
        Column(
            "n_interrupted",
            "Those that someone left in the middle.",
            lambda row: row.figures.interrupted,
            INTEGER,
        ),
        Column(
            "solve_rate",
            "`n_solved` over `n_attempted`.",
            lambda row: as_share(row.figures.solve_rate),
            NUMBER,
        ),
        *_ends("solve", "Its 95% Wilson interval", lambda of: of.interval),
        Column(
            "n_solved_by_trial",
            "How many solved it within 1, 2 and more trials, separated by spaces.",
            lambda row: _by_trial(row.trials, row.figures.solved_within),
        ),
        Column(
            "median_seconds", "Of counted runs.", lambda row: row.figures.median_seconds, NUMBER
        ),
        Column(
            "median_seconds_solved",
            "Of those that solved it.",
            lambda row: row.figures.median_seconds_solved,
            NUMBER,
        ),
        Column("median_edits", "Of counted runs.", lambda row: row.figures.median_edits, INTEGER),
        Column(
            "median_edits_solved",
            "Of those that solved it.",
            lambda row: row.figures.median_edits_solved,
            INTEGER,
        ),
    ],
)

WRONG_ANSWERS = TaskFigureTable[_Wrong](
    name="wrong_answers",
    description="A row per distinct wrong grid in counted runs of a task, from the commonest.",
    key=("task_set", "trials_allowed", "task_id", "test_input", "rank"),
    rows=_wrong_answers,
    columns=[
        Column("task_set", "The set’s name.", lambda row: row.task.set_name),
        Column("trials_allowed", _TRIALS, lambda row: row.task.trials, INTEGER),
        Column("task_id", "The task’s id in that set.", lambda row: row.task.task_id),
        Column("test_input", "Which one, from 1.", lambda row: row.answer.test_input, INTEGER),
        Column(
            "rank", "From 1. Of equals, the earlier is first.", lambda row: row.answer.rank, INTEGER
        ),
        Column("n_people", "How many gave it.", lambda row: len(row.answer.runs), INTEGER),
        Column("grid", GRID, lambda row: as_json(row.answer.grid) if row.is_shown else None),
    ],
)
