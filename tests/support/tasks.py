"""Plays static tasks without a server."""

from dataclasses import asdict

from studyplatform.engine.contract import Action, Rules, TaskAction
from studyplatform.engine.task import Task
from studyplatform.play.services import runs
from studyplatform.studies.services import people
from tests.support import factories

SUBMIT = Action(TaskAction.SUBMIT)
DESCRIBE = Action(TaskAction.DESCRIBE)
WRONG = ((9,),)


def drawn(grid):
    """The edits that make the output this grid."""
    return [
        Action(TaskAction.RESIZE, {"height": len(grid), "width": len(grid[0])}),
        Action(TaskAction.PASTE, {"x": 0, "y": 0, "rows": [list(row) for row in grid]}),
    ]


def trials(*grids):
    """The actions that draw and submit each grid in turn."""
    return [action for grid in grids for action in (*drawn(grid), SUBMIT)]


def answers(version):
    return [pair.output for pair in Task.from_source(version.source).test]


def task_run(version, participant=None, **rules):
    """A run that is not yet opened, whatever the protocol would have assigned."""
    participant = participant or factories.participant(factories.study())
    browser = people.register_browser(participant.cookie)
    run = runs.start_run(participant, browser, version, **asdict(Rules(**rules)))
    run.cookie = participant.cookie
    return run


def submit(run, *grids, rule="It turns over.", end=None):
    """Log a trial of each grid, after the rule if the run asks for it."""
    actions = [DESCRIBE] * run.asks_rule + trials(*grids)
    return factories.play(run, actions, end, words=rule)
