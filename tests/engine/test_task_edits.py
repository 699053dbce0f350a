import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from studyplatform.engine.contract import Action, Blueprint, TaskAction
from studyplatform.engine.task import Pair, Task
from studyplatform.kinds.tasks import environment

GRID = ((1, 0, 1), (0, 1, 1), (1, 0, 0))
TASK = Task((Pair(GRID, GRID),), (Pair(GRID, ((1, 1),)),))

places, sides, colours = st.integers(0, 29), st.integers(1, 30), st.integers(0, 9)
DATA = {
    TaskAction.RESIZE: {"height": sides, "width": sides},
    TaskAction.STROKE: {"colour": colours, "cells": st.lists(st.tuples(places, places))},
    TaskAction.FILL: {"x": places, "y": places, "colour": colours},
    TaskAction.PASTE: {"x": places, "y": places, "rows": st.just(GRID)},
    TaskAction.COPY_INPUT: {},
    TaskAction.CLEAR: {},
}
changes = st.one_of(
    st.builds(Action, st.just(tool), st.fixed_dictionaries(data)) for tool, data in DATA.items()
)


def test_a_fill_does_not_pass_between_corners():
    filled = environment.filled(np.array(GRID, np.uint8), x=1, y=1, colour=4)
    assert filled.tolist() == [[1, 0, 4], [0, 4, 4], [1, 0, 0]]


def test_resizing_keeps_what_fits():
    assert environment.resized(np.array(GRID, np.uint8), 1, 4).tolist() == [[1, 0, 1, 0]]


def test_the_right_colours_in_the_wrong_shape_are_wrong():
    task = environment.TaskEnvironment(Blueprint("", TASK.source, ""), 0)
    task.step(Action(TaskAction.RESIZE, {"height": 2, "width": 1}))
    task.step(Action(TaskAction.FILL, {"x": 0, "y": 0, "colour": 1}))
    assert task.step(Action(TaskAction.SUBMIT)).status["correct"] is False


@given(st.lists(changes, max_size=6))
def test_any_edits_can_be_undone_and_redone(actions):
    task = environment.TaskEnvironment(Blueprint("", TASK.source, ""), 0)

    def after(action):
        test_input, output = task.step(action).frames
        assert np.array_equal(test_input, GRID)
        return output.tolist()

    grids = [task.open().frames[-1].tolist(), *map(after, actions)]
    assert [after(Action(TaskAction.UNDO)) for _ in grids] == [*grids[-2::-1], grids[0]]
    assert [after(Action(TaskAction.REDO)) for _ in grids] == [*grids[1:], grids[-1]]
