"""Writes a small working game for an author to change. `template.py` is that game."""

import builtins
import json
import keyword
import re
from importlib.resources import files
from pathlib import Path

from studyplatform.engine.folders import GAME_ID, METADATA, BadGame, game_name


def write_starter(game_id: str, parent: Path) -> Path:
    """Create the folder `parent/game_id`, and return it. An id with no version gets `-v1`."""
    if not GAME_ID.fullmatch(game_id):
        raise BadGame(
            f"{game_id!r} is not a game id. Give a name of up to 40 letters, digits or "
            "underscores, such as ab12, or a name and a version, such as ab12-v1."
        )
    folder = parent / game_id
    try:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise BadGame(f"{folder} exists already. Choose another id, or another --into.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in _contents(game_id).items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadGame(f"Cannot write {folder}: {error.strerror}.") from None
    return folder


def _contents(game_id: str) -> dict[str, str]:
    name = game_name(game_id)
    template = _read("template.py")
    class_name = _class_name(name, template)
    metadata = {
        "game_id": game_id if "-" in game_id else f"{game_id}-v1",
        "title": name.capitalize(),
        "class_name": class_name,
        "tags": ["keyboard"],
        "default_fps": 20,
    }
    code = template.replace('"starter"', f'"{name}"').replace("Starter", class_name)
    return {
        f"{class_name.lower()}.py": code,
        METADATA: json.dumps(metadata, indent=2) + "\n",
        "solution.json": _read("solution.json"),
    }


def _class_name(name: str, template: str) -> str:
    """The game's name, unless Python or the template has another use for it."""
    wanted = name.capitalize()
    imported = re.findall(r"\w+", "".join(re.findall(r"^from .* import(.*)", template, re.M)))
    taken = {*keyword.kwlist, *dir(builtins), *imported}
    return wanted if wanted[0].isalpha() and wanted not in taken else f"Game{wanted}"


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
