"""ARC Prize's two harnesses, unchanged, set up as the manual says, on loopback alone.

OFFICIAL_HARNESSES_DIR names a folder with a checkout of each, in which `uv sync` has been run.
"""

import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from tests.support import games
from tests.support.api import Caller, ok
from tests.support.installation import Installation, own_database

pytestmark = pytest.mark.slow

AGENTS, BENCHMARK = "ARC-AGI-3-Agents", "arc-agi-3-benchmarking"
GUIDE = Path(__file__).parents[2] / "docs/how-to/agent-builders/agents.md"
ADDRESS_VARIABLES = {"SCHEME", "HOST", "PORT", "ARC_BASE_URL", "OPERATION_MODE"}
# The shipped configuration whose model service a variable can move.
CONFIG = ("--config", "anthropic-opus-4-7-medium")


def settings_in_the_guide(address, secret):
    block = GUIDE.read_text().partition("```ini\n")[2].partition("```")[0]
    given = dict(re.findall(r"(\w+)=(.*)", block.replace("8000", str(urlsplit(address).port))))
    return given | {"ARC_API_KEY": secret}


def test_the_guide_names_every_variable_that_would_otherwise_lead_to_the_public_service():
    given = settings_in_the_guide("http://127.0.0.1:1234", "key")
    assert given.keys() > ADDRESS_VARIABLES
    assert "{SCHEME}://{HOST}:{PORT}".format(**given) == given["ARC_BASE_URL"]
    assert (given["ARC_BASE_URL"], given["OPERATION_MODE"]) == ("http://127.0.0.1:1234", "online")


class Model(BaseHTTPRequestHandler):
    """Stands in for a model service, and is the proxy that stops requests to any other host."""

    def do_POST(self):
        if self.path != "/v1/messages":
            return self.refuse()
        self.rfile.read(int(self.headers["Content-Length"]))
        usage = {"input_tokens": 60, "output_tokens": 7}
        message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
        text = {"type": "text_delta", "text": self.server.reply}
        events = {
            "message_start": {"message": message | {"model": "mock"}},
            "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
            "content_block_delta": {"index": 0, "delta": text},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, data in events.items():
            self.wfile.write(
                f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n".encode()
            )
        return None

    def refuse(self):
        self.server.strays.append(self.requestline)
        self.send_error(403)

    do_CONNECT = do_GET = refuse  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def harnesses():
    folder = os.environ.get("OFFICIAL_HARNESSES_DIR")
    if not folder:
        pytest.skip(f"OFFICIAL_HARNESSES_DIR does not name a folder with {AGENTS} and {BENCHMARK}")
    return Path(folder).absolute()


@pytest.fixture(scope="module")
def ours(harnesses, tmp_path_factory, django_db_setup):
    """Games and a key, all with their defaults."""
    folder = tmp_path_factory.mktemp("games")
    games.write_folder(folder, "line-v1", baseline_actions=[3, 4, 9])
    games.write_folder(folder, "left-v1", baseline_actions=[5, 5, 5])
    home = shutil.copytree(django_db_setup, tmp_path_factory.mktemp("harness") / "home")
    with own_database() as url:
        site = Installation(home, DATABASE_URL=url).migrate()
        site.run("add_games", folder)
        secret = site.run("api_key", "Harness").stdout.strip()
        with site.web_process() as address:
            yield site, Caller(address, secret)


@pytest.fixture
def run(harnesses, tmp_path):
    """Runs a harness to its end. Gives what it printed, and the card that it links to."""
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    model.strays, mock = [], f"http://127.0.0.1:{model.server_port}"
    threading.Thread(target=model.serve_forever, args=[0.05], daemon=True).start()

    def run(name, caller, *arguments, reply="", slash=""):
        assert caller.url.startswith("http://127.0.0.1:")
        model.reply, checkout = reply, harnesses / name
        given = settings_in_the_guide(caller.url, caller.secret)
        assert given.keys() > ADDRESS_VARIABLES
        given["ARC_BASE_URL"] += slash
        shutil.copy(checkout / ".env.example", tmp_path)
        (tmp_path / ".env").write_text("".join(f"{key}={value}\n" for key, value in given.items()))
        sealed = {
            **dict.fromkeys(["http_proxy", "https_proxy", "ANTHROPIC_BASE_URL"], mock),
            **{"no_proxy": "127.0.0.1", "ANTHROPIC_API_KEY": "mock", "HOME": str(tmp_path)},
            **{"AGENTOPS_API_KEY": "", "LANGSMITH_TRACING": "false", "HF_HUB_OFFLINE": "1"},
        }
        done = subprocess.run(
            [checkout / ".venv/bin/python", checkout / "main.py", *arguments],
            env=given | sealed,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=280,
            check=False,
        )
        printed = done.stdout + done.stderr
        assert (done.returncode, model.strays) == (0, []), printed[-3000:]
        assert not re.findall(r"^.*(?:Traceback|ERROR).*", printed, re.M), printed[-3000:]
        link = re.search(r"View your scorecard online: (\S+)", printed)[1]
        with requests.Session() as browser:
            browser.trust_env = False
            assert browser.get(link).status_code == 200
        return printed, ok(caller.get(f"v3/scorecards/{link.rpartition('/')[2]}"))

    yield run
    model.shutdown()
    model.server_close()


@pytest.mark.parametrize("slash", ["", "/"])
def test_agents_plays_every_game_and_reports_the_closed_card(run, ours, tmp_path, slash):
    printed, card = run(AGENTS, ours[1], "--agent", "random", slash=slash)
    taken = {game["id"]: game for game in card["environments"]}
    assert taken.keys() == {"line-v1", "left-v1"}
    for game_id, game in taken.items():
        assert game["actions"] == len(re.findall(rf"\| {game_id} - \w+: count", printed)) > 0
    assert f'"total_actions": {card["total_actions"]}' in printed
    # Its recordings call every action a RESET, and must still give the card's figures.
    scored = json.loads(ours[0].run("score", tmp_path / "recordings", "--format", "json").stdout)
    assert scored["actions"] == card["total_actions"]
    assert scored["score"] == pytest.approx(card["score"])


def test_benchmark_wins_and_its_long_reasoning_is_kept(run, ours, tmp_path):
    site, caller = ours
    reply = '"' * 7000 + " ACTION4"  # over the limit only in the toolkit's second encoding
    _, card = run(BENCHMARK, caller, *CONFIG, "--game", "line", reply=reply, slash="/")
    assert (card["score"], card["total_actions"]) == (100, 9)
    assert site.query("SELECT count(*) FROM play_loggedaction WHERE length(reasoning) > 14000") == [
        (9,)
    ]
    (recording,) = tmp_path.glob("recordings/*.jsonl")
    assert json.loads(site.run("score", recording, "--format", "json").stdout)["score"] == 100


def test_benchmark_gives_a_level_five_times_its_baseline(run, ours):
    printed, card = run(BENCHMARK, ours[1], *CONFIG, reply="ACTION3")
    assert "budgets=[15, 20, 45]" in printed
    actions = {game["id"]: game["actions"] for game in card["environments"]}
    assert actions == {"line-v1": 15, "left-v1": 25}


def test_agents_plays_the_official_games_at_once_within_the_default_rate(
    official_games, run, installation
):
    installation.migrate().run("add_games", official_games)
    secret = installation.run("api_key", "Harness").stdout.strip()
    with installation.web_process() as address:
        printed, card = run(AGENTS, Caller(address, secret), "--agent", "random")
    assert (card["total_environments"], card["total_levels"]) == (25, 183)
    assert printed.count("agent reached MAX_ACTIONS") == 25
