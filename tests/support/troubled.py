"""A study in which everything that bears on a figure has happened to some run."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

from studyplatform.privacy.erasure import erase
from studyplatform.privacy.withdrawal import withdraw
from studyplatform.review.services import exclude_run
from tests.support import factories
from tests.support.commands import output_of
from tests.support.contest import taking
from tests.support.games import LEFT
from tests.support.recruiting import another_cohort
from tests.support.tasks import WRONG, answers, submit, task_run

UNKNOWN_GAME = "zz99-v1"


def troubled_study():
    """Of the game's runs, 8 count: 4 beat it, 3 did not, and a fault ended 1 on its last level.

    Of the task's, 3 count, and 1 solved it. Two imported runs are of a game that is not installed.
    """
    game, task_set = factories.game_version(), factories.task_set(factories.task(2))
    study = factories.task_study(task_set, game, exclusions={"flags": []})  # scripts are quick
    task = task_set.tasks.get().version
    other, right = another_cohort(study), answers(task)

    def person(actions, end, grids=(), task_end=None, **who):
        joined = factories.participant(study, **who)
        factories.play(factories.run(joined), actions, end)
        if grids:
            submit(task_run(task, joined), *grids, end=task_end)
        return joined

    person(taking(3, 4, 5), None, right)
    person(taking(5, 6, 7), None, right[:1], "fault")
    person(taking(7, 8, 9), None, [WRONG], "abandoned", cohort=other)
    person([*taking(9), LEFT], "gave_up", right[:1], "gave_up")
    person([LEFT] * 2, "abandoned", cohort=other)
    person([*taking(11, 12), LEFT], "fault", cohort=other)
    person([LEFT], "fault")
    for run in person(taking(20, 20, 20), None, right).runs.all():
        exclude_run(run, "Was helped", actor=factories.staff())
    withdraw(person(taking(21, 21, 21), None, right), actor=None)
    erase(person(taking(22, 22, 22), None, right), actor=None)

    rows = [f"won,{game},{level},{12 + level},true" for level in (1, 2, 3)]
    rows += [f"lost,{game},1,4,false"]
    rows += [f"far,{UNKNOWN_GAME},{level},6,true" for level in (1, 2)]
    rows += [f"near,{UNKNOWN_GAME},1,8,true"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "counts.csv")
        file.write_text("\n".join(["run,game,level,actions,completed", *rows]))
        output_of("import_runs", file, "--study", study.slug)
    return SimpleNamespace(study=study, game=game.identifier, task=task, task_set=task_set)
