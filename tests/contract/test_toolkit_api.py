"""The real toolkit client, against our server and against the toolkit's own."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from arcengine import GameAction, GameState
from django.conf import settings

from tests.support import games
from tests.support.api import Caller, ok
from tests.support.installation import Installation, own_database
from tests.support.toolkit import arcade, toolkit_server

pytestmark = pytest.mark.slow

# Mostly to the right, which wins. Undo is not on offer, and counts all the same.
_LINE_ACTIONS = [games.RIGHT] * 9 + [games.RESET] * 4 + list(range(1, 8))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    games.write_folder(folder, "line-v1", baseline_actions=[3, 4, 9], tags=["a", "b"])
    games.write_folder(folder, "bare-v1", tags=["a"])
    games.write_folder(folder, "left-v1", baseline_actions=[5, 5, 5], tags=["b"])
    shutil.copytree(settings.BUNDLED_GAMES / "warm", folder / "warm")
    return folder


@pytest.fixture(scope="module")
def ours(folder, tmp_path_factory, django_db_setup):
    """An installation of its own, since a competition counts every game that there is."""
    home = shutil.copytree(django_db_setup, tmp_path_factory.mktemp("api") / "home")
    with own_database() as url:
        site = Installation(home, DATABASE_URL=url, STUDYPLATFORM_ANONYMOUS_KEYS="true").migrate()
        site.run("add_games", folder, "--visibility", "public")
        secret = site.run("api_key", "Contract", "--rate", "0").stdout.removesuffix("\n")
        with site.web_process() as address:
            yield site, address, secret


def seen(answer):
    if answer is None:
        return None
    frames = [np.asarray(frame, np.uint8).tobytes() for frame in answer.frame]
    progress = (answer.state, answer.levels_completed, answer.win_levels)
    return frames, *progress, answer.available_actions, answer.game_id


def without_ids(document):
    if isinstance(document, list):
        each = [without_ids(item) for item in document]
        # Unplayed games follow in the order in which the toolkit's server found their folders.
        return sorted(each, key=lambda item: item.get("id", "")) if _are_dicts(each) else each
    if isinstance(document, dict):
        ids = ("guid", "guids", "card_id", "open_at", "last_update", "published_at")
        return {name: without_ids(value) for name, value in document.items() if name not in ids}
    return pytest.approx(document, abs=1e-9) if isinstance(document, float) else document


def _are_dicts(items):
    return all(isinstance(item, dict) for item in items)


def play_alike(clients, cards, name, choose, actions):
    """Sends the same actions to both servers, and returns how often each state came up."""
    random.seed(0)  # the toolkit's server shares this process's generators with its games
    np.random.seed(0)
    both = [
        client.make(name, scorecard_id=card) for client, card in zip(clients, cards, strict=True)
    ]
    assert seen(both[0].observation_space) == seen(both[1].observation_space) is not None
    chance, states = random.Random(name), Counter()
    for number in range(actions):
        action = GameAction.from_id(choose(chance, both[1].observation_space))
        data = {"x": chance.randrange(64), "y": chance.randrange(64)}
        here, there = (seen(each.step(action, data, {"step": number})) for each in both)
        assert here == there, (name, number, action)
        states[here and here[1]] += 1
    return states


def any_offered(chance, last):
    resets = last.state != GameState.NOT_FINISHED or chance.random() < 0.15
    return 0 if resets else chance.choice(last.available_actions)


@pytest.mark.parametrize("mode", ["online", "competition"])
def test_random_play_gives_the_same_frames_and_the_same_closed_card(ours, folder, tmp_path, mode):
    _, address, secret = ours
    with toolkit_server(folder) as theirs:
        clients = [arcade(url, secret, mode, tmp_path) for url in (address, theirs)]
        assert len({frozenset(g.game_id for g in c.get_environments()) for c in clients}) == 1
        cards = [c.open_scorecard("https://a.example", ["x"], {"z": None}) for c in clients]
        for name in ("line", "bare"):
            states = play_alike(
                clients, cards, name, lambda chance, _: chance.choice(_LINE_ACTIONS), 130
            )
            assert states.keys() == {None, *GameState} - {GameState.NOT_PLAYED}
        play_alike(clients, cards, "warm", any_offered, 20)

        callers = [Caller(url, secret) for url in (address, theirs)]
        for route in ("", "/line-v1"):
            here, there = (
                caller.get(f"scorecard/{card}{route}")
                for caller, card in zip(callers, cards, strict=True)
            )
            assert here.status_code == there.status_code == (200 if mode == "online" else 403)
            if here.ok:  # one game's card also has the specification's fields
                shared = {name: here.json()[name] for name in (there if route else here).json()}
                assert without_ids(shared) == without_ids(there.json())
        here, there = (caller.close(card) for caller, card in zip(callers, cards, strict=True))
    assert without_ids(here) == without_ids(there)
    assert here["score"] > 0
    assert len(here["environments"]) == (3 if mode == "online" else 4)
    assert len(here["environments"][0]["runs"]) > 1
    assert clients[0].get_scorecard(cards[0]).score == here["score"]


def test_with_no_key_the_toolkit_gets_one_and_downloads_a_public_game(ours, tmp_path):
    client = arcade(ours[1], "", "normal", tmp_path)
    local = client.make("line")
    for action in games.WINNING:
        local.step(GameAction.from_id(action))
    assert client.close_scorecard().score == 100
    assert (tmp_path / "line/v1/line.py").read_text() == games.source()
    metadata = json.loads((tmp_path / "line/v1/metadata.json").read_text())
    assert metadata["baseline_actions"] == [3, 4, 9]


def test_the_toolkit_closes_a_card_that_it_opened_by_itself(ours, tmp_path):
    _, address, secret = ours
    client = arcade(address, secret, "online", tmp_path)
    client.make("line-v1").step(GameAction.ACTION4)
    card = client.close_scorecard()
    assert (card.total_actions, card.tags) == (1, ["wrapper", "agent"])
    assert ok(Caller(address, secret).get(f"scorecard/{card.card_id}"))["total_actions"] == 1


def test_the_guides_example(ours, tmp_path, monkeypatch, capsys):
    _, address, secret = ours
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARC_BASE_URL", address)
    monkeypatch.setenv("ARC_API_KEY", secret)
    guide = (Path(__file__).parents[2] / "docs/how-to/agent-builders/api.md").read_text()
    exec(guide.partition("```python")[2].partition("```")[0], {})
    assert capsys.readouterr().out.splitlines()[-1] == "1"


@pytest.mark.parametrize("mode", ["online", "competition"])
def test_the_official_games_play_alike(official_games, installation, tmp_path, mode):
    installation.migrate().run("add_games", official_games)
    secret = installation.run("api_key", "Contract", "--rate", "0").stdout.strip()
    with installation.web_process() as address, toolkit_server(official_games) as theirs:
        clients = [arcade(url, secret, mode, tmp_path) for url in (address, theirs)]
        cards = [client.open_scorecard() for client in clients]
        for game in clients[0].get_environments():
            play_alike(clients, cards, game.game_id, any_offered, 60)
        here, there = (
            Caller(url, secret).close(card)
            for url, card in zip((address, theirs), cards, strict=True)
        )
    assert without_ids(here) == without_ids(there)
    assert here["total_environments"] == 25
