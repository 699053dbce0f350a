"""The notebook and the guide work, with nothing set up."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.imports import write_files

DOCS = Path(__file__).parents[2] / "docs"
NOTEBOOK = DOCS / "examples" / "research.ipynb"


def test_the_notebook_is_committed_without_outputs():
    cells = nbformat.read(NOTEBOOK, as_version=4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.slow
def test_the_notebook_runs_in_a_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))  # or a user's own kernel would be found
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", ())]
    assert sum("image/png" in each.get("data", ()) for each in outputs) == 2
    printed = "".join(each.get("text", "") for each in outputs)
    lead, low, high = map(
        float, re.search(r"Lead: (\S+) points .(\S+) to (\S+)\)", printed).groups()
    )
    assert low < lead < high


@pytest.mark.slow
def test_the_guide_s_code_loads_no_django_and_writes_nothing(tmp_path):
    rows = (
        f"r{run},p{run},ab12-v1,{level},{9 * level + run},{level + run < 8},3\n"
        for run in range(6)
        for level in (1, 2, 3)
    )
    header = "run,participant,game,level,actions,completed,win_levels\n"
    write_files(tmp_path, {"dataset/counts.csv": header + "".join(rows)})
    before = sorted(tmp_path.rglob("*"))
    guide = (DOCS / "how-to" / "researchers" / "notebooks.md").read_text()
    code = "".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL))
    code += "import sys; print({'django', 'celery', 'channels'} & {*sys.modules})"
    environment = os.environ | {"STUDYPLATFORM_HOME": str(tmp_path / "home"), "HOME": str(tmp_path)}
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert (printed, sorted(tmp_path.rglob("*"))) == (b"set()\n", before)
