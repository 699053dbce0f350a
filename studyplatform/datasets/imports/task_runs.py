"""Reads and stores a dataset's runs of static tasks. The tasks need not be installed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from studyplatform.datasets.imports.incoming import OfferedRun, OfferedSet, TaskFacts
from studyplatform.datasets.models import Upload
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.engine.tasks.task import COLOURS, MAX_SIDE
from studyplatform.files.sheets import MAX_BYTES
from studyplatform.files.spreadsheet import Row
from studyplatform.play.models import RuleDescription, Run
from studyplatform.play.services.imports import store_descriptions
from studyplatform.results.models import ImportedTaskRun, ImportedTaskSet
from studyplatform.scoring.counts import LevelCount

RUN_COLUMNS = ("run", "task_set", "trials_allowed", "edits")
TRIAL_COLUMNS = ("run", "test_input", "trial", "number", "correct")
TASK_COLUMNS = ("task_set", "trials_allowed", "task_id", "task")
SET_COLUMNS = ("task_set", "trials_allowed", "n_never_begun")
MAX_TRIALS = 100
_MOST = 10**9

type _Side[Item] = Annotated[list[Item], Field(min_length=1, max_length=MAX_SIDE)]
_GRID: TypeAdapter[list[list[int]]] = TypeAdapter(
    _Side[_Side[Annotated[int, Field(ge=0, lt=COLOURS)]]]
)


def sets_in(tasks: Iterable[Row], sets: Iterable[Row]) -> dict[tuple[str, int], OfferedSet]:
    """From `tasks.csv`, which also has those that nobody tried, and `task_sets.csv`."""
    ids: defaultdict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for row in tasks:
        ids[_terms(row)][row.text("task", 100)] = row.label("task_id", 255)
    missed = {_terms(row): row.whole_number("n_never_begun", 0, _MOST) for row in sets}
    return {terms: OfferedSet(*terms, ids[terms], missed.get(terms, 0)) for terms in ids}


def task_levels_of(row: Row) -> list[LevelCount]:
    """From `runs.csv`, as `levels.csv` holds only games. A level is a test input."""
    solved = row.whole_number("levels_completed", 0, MAX_LEVELS)
    counts = row.optional_text("level_actions", 2000).split()
    if not all(count.isdecimal() and len(count) < 9 for count in counts):
        raise row.problem("level_actions must be whole numbers with spaces between them")
    return [LevelCount(level, int(count), level <= solved) for level, count in enumerate(counts, 1)]


def facts_of(
    row: Row, trial_rows: Sequence[Row], sets: Mapping[tuple[str, int], OfferedSet], solved: int
) -> TaskFacts:
    """From a run's rows in `task_runs.csv` and `task_trials.csv`, given its test inputs solved."""
    name, allowed = row.text("run"), row.whole_number("trials_allowed", 1, MAX_TRIALS)
    task_set = sets.get(_terms(row)) if row.cells["task_set"] else None
    if row.cells["task_set"] and not (task_set and row.cells.get("task") in task_set.task_ids):
        raise row.problem(f"the task of run {name!r} is not in tasks.csv")
    trials = sorted((_trial(each, allowed) for each in trial_rows), key=lambda trial: trial[0])
    if (right := sum(trial[3] for trial in trials)) != solved:
        raise row.problem(
            f"run {name!r} solved {solved} test inputs, but {right} in task_trials.csv"
        )
    described = {
        moment: row.label(f"{moment}_rule", RuleDescription.MAX_LENGTH)
        for moment in RuleDescription.Moment.values
        if row.cells.get(f"{moment}_rule")
    }
    return TaskFacts(
        task_set=task_set,
        player=row.optional_text("imported_player", 40) or _player(row),
        edits=row.whole_number("edits", 0, _MOST),
        seconds=row.decimal("seconds", _MOST) if row.has("seconds") else None,
        trials=trials,
        described=described,
    )


def store_task_facts(
    upload: Upload, runs: Mapping[OfferedRun, Run], others: Iterable[OfferedRun]
) -> None:
    """For the `runs` that an import adds. The `others` that it offers were there already."""
    facts = {run: offered.task for offered, run in runs.items() if offered.task}
    continued = {offered.task.task_set for offered in others if offered.task}
    stored = {
        task_set: _store_set(upload, task_set, is_continued=task_set in continued)
        for task_set in dict.fromkeys(each.task_set for each in facts.values())
        if task_set
    }
    ImportedTaskRun.objects.bulk_create(
        ImportedTaskRun(
            run=run,
            task_set=stored[each.task_set] if each.task_set else None,
            player=each.player,
            edits=each.edits,
            seconds=each.seconds,
            trials=each.trials,
        )
        for run, each in facts.items()
    )
    store_descriptions({run: each.described for run, each in facts.items()})


def _store_set(upload: Upload, offered: OfferedSet, *, is_continued: bool) -> ImportedTaskSet:
    terms = {"name": offered.name, "trials": offered.trials}
    # A later export of the same study counts its earlier drop-outs again.
    earlier = ImportedTaskSet.objects.filter(upload__study=upload.study_id, **terms)
    counted = sum(each.never_begun for each in earlier) if is_continued else 0
    return upload.task_sets.create(
        **terms, task_ids=offered.task_ids, never_begun=max(0, offered.never_begun - counted)
    )


def _terms(row: Row) -> tuple[str, int]:
    return row.label("task_set", 60), row.whole_number("trials_allowed", 1, MAX_TRIALS)


def _player(row: Row) -> str:
    """Intervals need to know which runs are one person's. The pseudonym stays with its study."""
    known_as = row.optional_text("participant") or row.text("run")
    return sha256(known_as.encode()).hexdigest()[:16]


def _trial(row: Row, allowed: int) -> tuple[int, int, int, bool, list[list[int]] | None]:
    return (
        row.whole_number("number", 1, _MOST),
        row.whole_number("test_input", 1, MAX_LEVELS),
        row.whole_number("trial", 1, allowed),
        row.truth("correct"),
        _grid(row) if row.has("grid") else None,  # a public dataset may withhold it
    )


def _grid(row: Row) -> list[list[int]]:
    try:
        grid = _GRID.validate_json(row.text("grid", MAX_BYTES), strict=True)
    except ValidationError:
        grid = []
    if len({len(cells) for cells in grid}) != 1:
        raise row.problem("grid must be rows of colours of one length, as JSON")
    return grid
