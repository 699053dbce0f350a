import json

import pytest
from django.core.management import CommandError

from tests.support import factories
from tests.support.commands import output_of
from tests.support.task_results import entry
from tests.support.tasks import WRONG


@pytest.fixture
def tasks():
    return [factories.task(), factories.task(2), factories.task()]


@pytest.fixture
def score(db, tasks, tmp_path):
    task_set, path = factories.task_set(*tasks), tmp_path / "model.json"

    def run(submission, *options):
        is_raw = isinstance(submission, bytes)
        path.write_bytes(submission if is_raw else json.dumps(submission).encode())
        return json.loads(
            output_of("score_tasks", path, "--set", task_set.name, "--format", "json", *options)
        )

    return run


def test_a_task_is_all_or_nothing_and_partial_credit_is_named_apart(score, tasks):
    submission = {
        "t1": [entry(WRONG, tasks[0].test[0].output)],
        "t2": [entry(tasks[1].test[0].output, WRONG), entry(WRONG, WRONG)],
        "t9": [],
    }
    marks = score(submission)
    assert marks["fraction_of_tasks_solved"] == 1 / 3
    assert marks["partial_credit_per_test_input"] == 0.5
    one_of_four = score({"t1": submission["t1"]})
    assert one_of_four["partial_credit_per_test_input"] == 1 / 3
    assert one_of_four["fraction_of_test_outputs"] == 1 / 4
    assert (marks["missing_tasks"], marks["unknown_tasks"]) == (["t3"], ["t9"])
    assert (marks["malformed"], marks["people"]) == ([], None)
    strict = score(submission, "--attempts", 1)
    assert (strict["fraction_of_tasks_solved"], strict["ignored_attempts"]) == (0, 3)
    for encoding in ("utf-8-sig", "utf-16"):
        assert score(json.dumps(submission).encode(encoding)) == marks


def test_a_malformed_grid_is_wrong_and_listed_and_spoils_no_other_attempt(score, tasks):
    answer = tasks[0].test[0].output
    with_true = [[True if cell == 1 else cell for cell in row] for row in answer]
    for grid in (
        with_true,
        None,
        [],
        [[]],
        [1],
        [[1], [1, 2]],
        [[10]],
        [["1"]],
        [[0] * 129],
        [[1.5]],
    ):
        marks = score({"t1": [entry(grid)]})
        assert (marks["n_tasks_solved"], marks["malformed"][0]["attempt"]) == (0, 1), grid
    assert score({"t1": [entry(None, answer)]})["n_tasks_solved"] == 1
    for entries in (None, entry(answer), [answer], []):
        marks = score({"t1": entries})
        assert (marks["n_tasks_solved"], len(marks["malformed"])) == (0, 1), entries
    assert not score({"t2": [entry(tasks[1].test[0].output)]})["n_tasks_solved"]


def test_what_is_no_submission_is_refused_with_its_cause(score, tmp_path):
    for content, cause in [
        (b"", "is empty"),
        (b'{"t1":\n[', "line 2"),
        (b"[]", "is not a submission"),
        (b"PK\3\4", "zip"),
        (b"\xff\xff\xff", "save the file as UTF-8"),
        (b'{"t1": [], "t1": []}', "“t1” twice"),
    ]:
        with pytest.raises(CommandError, match=cause):
            score(content)
    with pytest.raises(CommandError, match="no task set 'nope'"):
        score({}, "--set", "nope")
