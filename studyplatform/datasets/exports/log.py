"""Reads a run's log as plain tuples."""

from collections.abc import Iterator, Sequence
from typing import Any

from studyplatform.engine.contract import UNKNOWN_ACTION, Action, TaskAction, action_name
from studyplatform.play.models import LoggedAction, Run

ACTION_NAMES = {
    number: action_name(Action(number)) for number in (*range(UNKNOWN_ACTION + 1), *TaskAction)
}
_PAGE = 2000


def read_log(run: Run, fields: Sequence[str], *, first: int) -> Iterator[tuple[Any, ...]]:
    """Up to where it stood when `run` was read, however far its player has got since."""
    log = LoggedAction.objects.filter(run=run).order_by("number").values_list(*fields)
    for start in range(first, run.action_count + 1, _PAGE):
        yield from log.filter(number__range=(start, min(start + _PAGE - 1, run.action_count)))
