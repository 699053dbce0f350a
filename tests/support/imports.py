"""Files as people bring them to an import."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

COUNTS = "run,game,level,actions,completed\na,ab12-v1,1,10,true\na,ab12-v1,2,4,false\n"
_START = datetime(2026, 1, 5, tzinfo=UTC)


def answer(action, levels=0, state="NOT_FINISHED", **changes):
    return {
        "game_id": "ab12-v1",
        "frame": [[[action, levels], [0, 15]]],
        "state": state,
        "levels_completed": levels,
        "win_levels": 3,
        "action_input": {"id": action, "data": {}, "reasoning": None},
        "guid": "g1",
        "full_reset": False,
        "available_actions": [1, 2],
    } | changes


def played():
    """Two actions on level 1; five on level 2, with a game over and a reset; one on level 3."""
    click = {"id": 6, "data": {"x": 3, "y": 9, "game_id": "ab12-v1"}}
    return [
        answer(0, full_reset=True),
        *(answer(1), answer(2, 1)),
        *(answer(6, 1, action_input=click), answer(1, 1, "GAME_OVER"), answer(0, 1)),
        *(answer(7, 1), answer(2, 2)),
        answer(1, 2),
    ]


def as_lines(answers):
    """A second apart."""
    return "".join(
        json.dumps({"timestamp": (_START + timedelta(seconds=at)).isoformat(), "data": data}) + "\n"
        for at, data in enumerate(answers)
    )


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [folder / name for name in files]
