"""One standard for every game in games/."""

import hashlib
import json

import arc_agi
import pytest
from arcengine import GameAction, GameState
from django.conf import settings

from studyplatform.engine.contract import CLICK, UNDO, Action, State
from studyplatform.engine.environments import build_environment
from studyplatform.engine.folders import find_game_folders, read_game_folder
from tests.support.games import as_action

FOLDERS = {folder.name: folder for folder in find_game_folders(settings.BUNDLED_GAMES)}
GAMES = {name: read_game_folder(folder) for name, folder in FOLDERS.items()}
MEASURED = [name for name, game in GAMES.items() if "practice" not in game.metadata.tags]
# The level, and what loses it from its start.
LOSSES = {
    "mobi": (5, [[6, 31, 59], [6, 52, 27]]),
    "odra": (4, [3, 3, 3, 3, 3, 3, 2, 4, 4]),
    "orvi": (2, [[6, 7, 14], 3, 3, 3]),
    "plia": (3, [[6, 46, 3]]),
    "tarn": (2, [3, 3, 3, 1, 1, 1, 4, 4, 4]),
}


def at_level(name, level):
    game = build_environment(GAMES[name].blueprint, 0)
    seen = game.open()
    for actions in GAMES[name].solution[: level - 1]:
        seen = [game.step(action) for action in actions][-1]
    return game, seen


@pytest.mark.parametrize("name", GAMES)
def test_its_id_changes_whenever_its_code_does(name):
    digest = hashlib.sha256((FOLDERS[name] / f"{name}.py").read_bytes()).hexdigest()
    assert GAMES[name].metadata.game_id == f"{name}-{digest[:8]}"


@pytest.mark.parametrize("name", GAMES)
def test_its_solution_wins_and_every_action_in_it_shows(name):
    game, seen = at_level(name, 1)
    for level, actions in enumerate(GAMES[name].solution, start=1):
        for action in actions:
            assert (seen.levels_completed, seen.state) == (level - 1, State.NOT_FINISHED)
            before, seen = seen.frames[-1], game.step(action)
            assert any((frame != before).any() for frame in seen.frames)
            assert max(frame.max() for frame in seen.frames) <= 15
    assert (seen.state, seen.levels_completed) == (State.WIN, seen.level_count)


@pytest.mark.parametrize("name", GAMES)
def test_reset_and_undo_restore_the_start_of_every_level(name):
    game, seen = at_level(name, 1)
    for actions in GAMES[name].solution:
        start = seen.frames[-1]
        for action in actions[:-1]:
            game.step(action)
        assert (game.step(Action(0)).frames[-1] == start).all()
        if UNDO in seen.available_actions:
            game.step(actions[0])
            assert (game.step(Action(UNDO)).frames[-1] == start).all()
            game.step(Action(0))
        seen = [game.step(action) for action in actions][-1]


@pytest.mark.parametrize("name", LOSSES)
def test_it_can_be_lost_and_tried_again(name):
    level, actions = LOSSES[name]
    game, _ = at_level(name, level)
    assert [game.step(as_action(action)) for action in actions][-1].state == State.GAME_OVER
    again = game.step(Action(0))
    assert (again.state, again.levels_completed) == (State.NOT_FINISHED, level - 1)


def test_the_set_is_varied():
    openings = {name: at_level(name, 1)[1] for name in MEASURED}
    assert min(opening.level_count for opening in openings.values()) >= 6
    assert sum(UNDO in opening.available_actions for opening in openings.values()) >= 3
    inputs = [
        {action.id == CLICK for level in GAMES[name].solution for action in level}
        for name in MEASURED
    ]
    assert [inputs.count(kind) for kind in ({False}, {True}, {False, True})] == [2, 2, 2]


@pytest.mark.parametrize("name", GAMES)
def test_the_official_toolkit_plays_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPERATION_MODE", "offline")
    arcade = arc_agi.Arcade(
        arc_base_url="http://127.0.0.1:9",
        operation_mode=arc_agi.OperationMode.OFFLINE,
        environments_dir=str(FOLDERS[name]),
    )
    game = arcade.make(GAMES[name].metadata.game_id)
    for level in json.loads((FOLDERS[name] / "solution.json").read_text())["levels"]:
        for action in map(as_action, level):
            seen = game.step(GameAction.from_id(action.id), dict(action.data))
    assert seen.state == GameState.WIN
