"""Recordings in the toolkit's form, played in this process."""

import json

from studyplatform.engine.environments import build_environment
from tests.support import games


def record(path, actions, blueprint=None, game_id="line-v1", **more):
    """Actions stop at a win, and after a game over a RESET is put in."""
    game = build_environment(blueprint or games.blueprint(), 0)
    steps = [(games.as_action(0), game.open())]
    for action in map(games.as_action, actions):
        if steps[-1][1].state == "GAME_OVER":
            steps.append((games.as_action(0), game.step(games.as_action(0))))
        if steps[-1][1].state != "WIN":
            steps.append((action, game.step(action)))
    lines = (
        {
            "game_id": game_id,
            "guid": path.stem,
            "state": seen.state,
            "levels_completed": seen.levels_completed,
            "win_levels": seen.level_count,
            "action_input": {"id": action.id, "data": dict(action.data)},
            "frame": [frame.tolist() for frame in seen.frames],
        }
        for action, seen in steps
    )
    path.write_text(
        "".join(f"{json.dumps({'data': line | more}, separators=(',', ':'))}\n" for line in lines)
    )
    return path
