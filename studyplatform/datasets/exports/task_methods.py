"""The methods paragraph's sentences on static tasks."""

from collections.abc import Iterator

from studyplatform.datasets.exports.contents import Contents, amount
from studyplatform.datasets.exports.markdown import plain
from studyplatform.results.formats import percent, span
from studyplatform.results.task_results.sets import SetResults
from studyplatform.studies.models import Protocol


def task_terms(protocol: Protocol) -> str:
    tasks = protocol.spec.tasks
    return (
        f"was offered {amount(protocol.tasks_per_person, 'task')} from {protocol.task_count:,} of "
        f"the set {plain(tasks.set or '')}"
        + " after a tutorial" * bool(protocol.tutorial_id)
        + f", with {amount(tasks.trials, 'trial')} per test input, right or wrong as the only "
        + "feedback, and "
        + (
            f"at most {tasks.hard_minutes:g} minutes each"
            if tasks.hard_minutes
            else "no time limit"
        )
    )


def task_figures(contents: Contents) -> Iterator[str]:
    if not contents.task_runs:
        return
    counted = sum(each.counts for each in contents.task_runs)
    yield (
        f"Of {amount(len(contents.task_runs), 'ended run')} of tasks, {counted:,} count. A task is "
        "solved only if every test input is, and a run that was left in the middle is unsolved."
    )
    who = "simulated player" if contents.extract.simulated else "person"
    yield from (_of_set(each, who) for each in contents.task_sets if each.figures.runs)


def _of_set(results: SetResults, who: str) -> str:
    figures = results.figures
    interval = f"95% interval {span(figures.interval, percent)}, clustered by person; "
    return (
        f"With {amount(results.trials, 'trial')}, the average {who} solved "
        f"{percent(figures.fraction_of_tasks_solved)} of the "
        f"{amount(len(figures.attempted), 'attempted task')} of {plain(results.name)} "
        f"({interval * bool(figures.interval)}bounds for drop-outs "
        f"{span(figures.bounds, percent)}); at least one solved "
        f"{percent(figures.share_solved_by(1))}, and at least two "
        f"{percent(figures.share_solved_by(2))}."
    )
