"""`serve` and `demo`, each in an installation of its own."""

import asyncio
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import urlopen

import pytest

from studyplatform.bots.client import Visitor
from tests.support.installation import Installation, eventually, is_running

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_serve_leaves_no_process_behind(installation, stop):
    with installation.serve() as server:
        children = server.descendants()
        for role in ("daphne", "celery worker", "celery beat"):
            assert any(role in command for command in children.values())
        server.process.send_signal(stop)
        assert server.process.wait(60) == (-stop if stop == signal.SIGKILL else 0)
        eventually(lambda: not any(map(is_running, children)))
        assert "Traceback" not in server.output


def test_a_child_that_dies_is_started_again(installation):
    def worker():
        return next((p for p, c in server.descendants().items() if "celery worker" in c), None)

    with installation.serve() as server:
        killed = worker()
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: worker() not in (None, killed))
        assert "The job worker stopped; starting it again." in server.output


async def start_practice_and_sign_in(server):
    async with Visitor(server.printed("Participant link")) as visitor:
        await visitor.submit(choice="agree")
        await visitor.submit()
        await visitor.submit()
        async with visitor.game() as game:
            assert game.view.frame.shape == (64, 64)
        await visitor.open(server.printed("Staff site"))
        await visitor.submit(
            username=server.printed("Username"), password=server.printed("Password")
        )
        assert "Demo study" in visitor.page.html


def test_the_demo_works_from_the_wheel_alone_and_keeps_its_data(installation, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"studyplatform"}
    installed = Installation(
        tmp_path / "new",
        DATABASE_URL=installation.environment["DATABASE_URL"],
        PYTHONPATH=str(tmp_path / "site"),
    )
    where = installed.run("diffsettings").stdout
    assert str(tmp_path / "site" / "studyplatform" / "games") in where
    installed.run("examples", tmp_path / "examples")
    for name in ("docs/examples/prolific.toml", "deploy/Caddyfile"):
        assert (tmp_path / "examples" / name).read_bytes() == (PROJECT / name).read_bytes()

    with installed.serve("demo") as first:
        asyncio.run(start_practice_and_sign_in(first))
        with urlopen(f"{first.url}/static/player/main.js") as script:
            assert "javascript" in script.headers["Content-Type"]
        printed = [first.printed(label) for label in ("Participant link", "Password")]
    with installed.serve("demo", port=first.port) as second:
        assert [second.printed(label) for label in ("Participant link", "Password")] == printed
    assert installed.query("SELECT count(*) FROM play_run WHERE NOT simulated") == [(1,)]
