import copy
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from studyplatform.catalog.models import Game, SetTask, TaskSet
from studyplatform.catalog.queries import game_versions
from studyplatform.engine.task import Task
from studyplatform.kinds.tasks.files import read_tasks
from studyplatform.kinds.tasks.sets import BUNDLED, add_tasks
from tests.support import factories, task_rules
from tests.support.commands import output_of

pytestmark = pytest.mark.usefixtures("db")

TASK = {
    "train": [
        {"input": [[1, 0], [0, 0]], "output": [[1]]},
        {"input": [[0, 2], [0, 0]], "output": [[2]]},
    ],
    "test": [{"input": [[0, 0], [3, 0]], "output": [[3]]}, {"input": [[4]], "output": [[4]]}],
}
CHALLENGE = TASK | {"test": [{"input": pair["input"]} for pair in TASK["test"]]}
SOLUTION = [[[3]], [[4]]]
EXPECTED = Task.from_source(json.dumps(TASK))


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, content in files.items():
            raw = content if isinstance(content, bytes) else json.dumps(content).encode()
            (tmp_path / f"{name}.json").write_bytes(raw)
        return tmp_path

    return write


def changed(part, number, side, grid):
    task = copy.deepcopy(TASK)
    task[part][number][side] = grid
    return task


def test_every_way_of_bringing_a_task_gives_the_same_task(folder):
    root = folder(
        plain=TASK | {"name": "plain"},
        windows=json.dumps(TASK, indent=2).replace("\n", "\r\n").encode("utf-16"),
        floats=changed("train", 0, "output", [[1.0]]),
        a_solutions={"kaggle": SOLUTION},
        b_challenges={"kaggle": CHALLENGE, "whole": TASK},
        sample_submission={"kaggle": [{"attempt_1": [[0]], "attempt_2": [[0]]}]},
    )
    with zipfile.ZipFile(root / "more.zip", "w") as archive:
        archive.writestr("data/zipped.json", json.dumps(TASK))
        archive.writestr("__MACOSX/data/._zipped.json", b"\0")
        archive.writestr("README.md", "Not a task")
    found = read_tasks([root])
    ids = ("plain", "windows", "floats", "kaggle", "whole", "zipped")
    assert found.tasks == dict.fromkeys(ids, EXPECTED)
    assert ["sample_submission.json holds no task" in each for each in found.remarks] == [True]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x": changed("train", 1, "input", [[1, 2], [3]])}, "example 2, input, row 2: its length"),
        ({"x": changed("test", 0, "output", [[0] * 129])}, "output: it is 1 high and 129 .* 128"),
        ({"x": changed("test", 0, "output", [[0] * 64] * 65)}, "at most 4,096 cells"),
        ({"x": {"k" * 256: TASK}}, "an id has 1 to 255 characters"),
        ({"x": changed("train", 0, "input", [[]])}, "example 1, input: it is 1 high and 0 wide"),
        ({"x": changed("test", 1, "input", [[0, 10]])}, "test 2, input, row 1, column 2: 10 is"),
        ({"x": changed("test", 1, "input", [[True]])}, "column 1: true is not a colour"),
        ({"x": changed("test", 1, "input", [["1"]])}, 'column 1: "1" is not a colour'),
        ({"x": changed("test", 1, "input", [[1.5]])}, "column 1: 1.5 is not a colour"),
        ({"x": changed("test", 1, "input", [1, 2])}, "test 2, input: a grid is a list of rows"),
        ({"x": changed("test", 1, "output", None)}, "test 2: the answer is missing"),
        ({"x": TASK | {"train": []}}, '"train" must be a list of 1 to 50'),
        ({"x": TASK | {"test": [3]}}, 'test 1: "input" is missing'),
        ({"x": b'{"train": [\n  {]}'}, "line 2, column 4: this is not JSON"),
        ({"x": b'{"a": 1, "a": 2}'}, 'the key "a" twice'),
        ({"x": b"[" * 100_000}, "nested too deeply"),
        ({"x": b""}, "is empty"),
        ({"x": {"k": CHALLENGE}}, "task k, test 1: the answer is missing"),
        ({"x": {"k": SOLUTION}}, "task k is a solution with no challenge"),
        ({"c": {"k": CHALLENGE}, "x": {"k": SOLUTION[:1]}}, "task k: it must list one answer"),
        ({"c": {"k": CHALLENGE}, "x": {"k": [[[3]], [[-1]]]}}, "task k, answer 2, row 1, column 1"),
        ({"s": {"k": SOLUTION[::-1]}, "x": {"k": TASK}}, "test 1: its output differs"),
        ({"x": {"good": changed("test", 0, "output", [[5]])}}, "the same id as .*good.json"),
        ({"x": {"a,b": TASK}}, "no comma"),
    ],
)
def test_a_mistake_is_named_by_file_and_place_and_nothing_is_stored(folder, files, cause):
    with pytest.raises(CommandError, match=rf"Nothing was added.\n.*/x\.json.*{cause}"):
        output_of("add_tasks", folder(good=TASK, **files), "--set", "s")
    assert (TaskSet.objects.count(), Game.objects.count()) == (0, 0)


def test_a_task_under_another_id_or_order_is_one_exposure_and_adding_again_adds_nothing(folder):
    root = folder(one=TASK, other=TASK | {"train": TASK["train"][::-1]})
    assert output_of("add_tasks", root / "one.json", "--set", "a") == "one\n"
    assert output_of("add_tasks", root / "one.json", "--set", "a") == ""
    added = add_tasks([root / "other.json"], "b", held_out=True, actor=None)
    assert (added.new, added.shared) == (["other"], 1)
    assert Game.objects.get().visibility == "held_out"
    assert not game_versions().exists()


def test_an_id_keeps_its_task(folder):
    add_tasks([folder(one=TASK)], "a", actor=None)
    root = folder(one=changed("test", 0, "output", [[5]]), new=TASK)
    with pytest.raises(CommandError, match="a different task under the id one"):
        output_of("add_tasks", root, "--set", "a")
    assert SetTask.objects.count() == 1


def test_the_upload_page_takes_kaggles_pair_and_lists_mistakes_as_text(staff_client):
    def send(**files):
        uploaded = [SimpleUploadedFile(n, json.dumps(each).encode()) for n, each in files.items()]
        form = {"name": "kaggle", "uploaded": uploaded}
        return staff_client.post(reverse("console:task_sets"), form, follow=True).text

    assert "c, task &lt;k&gt;, test 1: the answer is missing" in send(c={"<k>": CHALLENGE})
    assert "1 added to kaggle" in send(c={"<k>": CHALLENGE}, s={"<k>": SOLUTION})
    entry = SetTask.objects.get()
    assert entry.content == EXPECTED
    page = staff_client.get(reverse("console:set_task", args=["kaggle", entry.pk])).text
    assert '<path fill="#2ECC40" d="M0 1h1v1h-1z"/>' in page


def test_only_a_set_that_no_study_names_can_be_deleted(staff_client):
    used, unused = (factories.task_set(factories.task()) for _ in range(2))
    factories.task_study(used)
    for task_set in (used, unused):
        staff_client.post(reverse("console:delete_task_set", args=[task_set.name]))
    assert TaskSet.objects.get() == used


def test_one_rule_gives_every_output_of_a_bundled_task():
    tasks = read_tasks([BUNDLED]).tasks
    assert len(tasks) == 9
    assert sum(len(task.test) == 2 for task in tasks.values()) == 4
    for task_id, task in tasks.items():
        rule, pairs = getattr(task_rules, task_id.split("-")[-1]), (*task.train, *task.test)
        assert len({pair.output for pair in pairs}) == len(pairs), task_id
        for pair in pairs:
            assert np.array_equal(rule(np.array(pair.input)), pair.output), task_id


@pytest.mark.parametrize(("repository", "count"), [("ARC-AGI", 800), ("ARC-AGI-2", 1120)])
def test_every_public_task_loads_unchanged(repository, count):
    if not (root := os.environ.get("ARC_TASKS_DIR")):
        pytest.skip("ARC_TASKS_DIR does not name a folder that holds ARC-AGI and ARC-AGI-2")
    checkout = Path(root, repository)
    assert len(output_of("add_tasks", checkout, "--set", "public").split()) == count
    stored = dict(SetTask.objects.values_list("task_id", "version__source"))
    for path in checkout.glob("data/*/*.json"):
        given = json.loads(path.read_text())
        assert json.loads(stored[path.stem]) == {part: given[part] for part in ("train", "test")}
