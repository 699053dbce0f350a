"""The manual builds, its reference is current, and its tutorial works."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installation import Installation

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def python(*arguments, cwd=ROOT):
    subprocess.run([sys.executable, "-m", *arguments], cwd=cwd, check=True)


@pytest.mark.slow
def test_the_reference_is_current(tmp_path):
    python("docs.generate", tmp_path)
    pages = list(tmp_path.iterdir())
    assert len(pages) == 6
    for page in pages:
        assert (DOCS / "reference" / page.name).read_text() == page.read_text(), "make reference"


@pytest.mark.slow
def test_the_site_builds_strictly_and_loads_nothing_from_another_host(tmp_path):
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    python("zensical", "build", "--strict", cwd=tmp_path)
    elsewhere = re.compile(r"""(?:\bsrc=|<link[^>]*\bhref=|url\(|@import )["']?(?:https?:)?//\S+""")
    files = [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")]
    assert tmp_path / "site" / "tutorial.html" in files
    assert [found for file in files for found in elsewhere.findall(file.read_text())] == []


def test_the_navigation_lists_every_page():
    listed = re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert sorted(DOCS / name for name in listed) == sorted(DOCS.rglob("*.md"))


def test_every_page_that_the_repository_names_exists():
    files = [*ROOT.glob("*.md"), ROOT / "Makefile", ROOT / "deploy" / "studyplatform.env"]
    for folder in ("benchmarks", "studyplatform", "tests"):
        files += (ROOT / folder).rglob("*.py")
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert "docs/tutorial.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/concepts/architecture.md"])
def test_every_source_path_that_a_contributor_is_sent_to_exists(page):
    paths = re.findall(r"`([\w.-]+/[\w./-]*|[\w-]+\.(?:md|py|txt))`", (ROOT / page).read_text())
    places = (ROOT, ROOT / "studyplatform")
    assert len(paths) > 20
    assert [path for path in paths if not any((at / path).exists() for at in places)] == []


@pytest.mark.slow
def test_the_tutorial_ends_with_a_scored_agent(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    _install, open_a_study, serve, *second_terminal = blocks
    site = Installation(tmp_path / "studyplatform-tutorial", DATABASE_URL="", REDIS_URL="")
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / ".venv" / "bin" / "activate").touch()  # the tests' own environment is on PATH
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = site.environment | {"HOME": str(tmp_path), "PATH": path}

    def run(script):
        shell = ["bash", "-e", "-c", script]
        return subprocess.check_output(shell, cwd=tmp_path, env=environment, text=True)

    assert "/join/" in run(open_a_study)
    with site.serve(*serve.split()[1:]) as server:
        assert server.printed("Set-up link")
        printed = run("".join(second_terminal).replace("http://127.0.0.1:8000", server.url))
    assert "Released “v1” of pilot (simulated)" in printed
    assert 0 < float(re.search(r"Score \(rhae\): ([\d.]+)", printed)[1]) < 100
