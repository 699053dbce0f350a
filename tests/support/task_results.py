"""A small study of tasks whose every figure can be worked out by eye."""

from types import SimpleNamespace

from studyplatform.catalog.models import Game
from studyplatform.participation.departure import choose_release
from studyplatform.review.services import exclude_run
from studyplatform.studies.services import people
from tests.support import factories
from tests.support.tasks import WRONG, answers, submit, task_run

RULE = "=It turns over, said Ünal"
OTHER_WRONG = ((8, 8),)


def solved_study(*games):
    """t1 is public and has one test input, t2 has two, and nobody tries t3. Two tasks each."""
    task_set = factories.task_set(factories.task(), factories.task(2), factories.task())
    study = factories.task_study(task_set, *games, tasks={"per_person": 2, "ask_rule": True})
    one, two, three = (entry.version for entry in task_set.tasks.all())
    Game.objects.filter(pk=one.game_id).update(visibility=Game.Visibility.PUBLIC)

    def person(*runs, outcome="completed"):
        joined = factories.participant(study)
        for version, grids, end in runs:
            submit(task_run(version, joined, asks_rule=True), *grids, rule=RULE, end=end)
        people.finish(joined, outcome)
        joined.refresh_from_db()
        choose_release(joined, True)
        return joined

    first, second = answers(two)
    person((one, answers(one), None), (two, [WRONG, first, WRONG, WRONG, second], None))
    person((one, [WRONG, *answers(one)], None), (two, [first], "gave_up"))
    person((one, [OTHER_WRONG, WRONG, WRONG], None), (two, [], "fault"))
    person((one, [], "stopped"), outcome="stopped")
    excluded = person((one, answers(one), None))
    exclude_run(excluded.runs.get(), "Was helped", actor=factories.staff())
    return SimpleNamespace(study=study, task_set=task_set, one=one, two=two, three=three)


def entry(*grids):
    return {f"attempt_{number}": grid for number, grid in enumerate(grids, start=1)}
