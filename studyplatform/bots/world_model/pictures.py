"""A mismatch as pictures: expected, predicted, their difference, and all of them side by side."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from studyplatform.bots.world_model.checking import Mismatch, wrong_cells
from studyplatform.bots.world_model.interface import UNKNOWN, Grid
from studyplatform.engine.picture import frame_png

_CELL, _GAP, _CAPTION = 8, 20, 44  # pixels
_WRONG, _UNSAID = (214, 0, 28), (222, 210, 180)  # neither is a colour of the games
_FADE = 0.75


def write_pictures(mismatch: Mismatch, folder: Path) -> list[Path]:
    """With no usable prediction there is only what was expected. Raises `OSError`."""
    expected, predicted = mismatch.transition.after, mismatch.predicted
    panels = {"expected": _board(expected)}
    if predicted is not None:
        panels["predicted"] = _painted(_board(predicted), predicted == UNKNOWN, _UNSAID)
        if predicted.shape == expected.shape:
            board = _board(expected)
            faded = Image.blend(board, Image.new("RGB", board.size, "white"), _FADE)
            panels["difference"] = _painted(faded, wrong_cells(expected, predicted), _WRONG)
    panels = {name: _enlarged(panel) for name, panel in panels.items()}
    together = _side_by_side({"before": _enlarged(_board(mismatch.transition.before))} | panels)
    folder.mkdir(parents=True, exist_ok=True)
    for name in {"predicted", "difference"} - panels.keys():  # an earlier check's would mislead
        (folder / f"{name}.png").unlink(missing_ok=True)
    files = {folder / f"{name}.png": each for name, each in (panels | {"all": together}).items()}
    for path, picture in files.items():
        picture.save(path)
    return list(files)


def _board(grid: Grid) -> Image.Image:
    return Image.open(io.BytesIO(frame_png(grid.astype(np.uint8)))).convert("RGB")


def _painted(
    board: Image.Image, where: np.typing.NDArray[np.bool_], colour: tuple[int, int, int]
) -> Image.Image:
    board.paste(colour, mask=Image.fromarray(where))
    return board


def _enlarged(board: Image.Image) -> Image.Image:
    return board.resize((board.width * _CELL, board.height * _CELL), Image.Resampling.NEAREST)


def _side_by_side(panels: dict[str, Image.Image]) -> Image.Image:
    width = sum(panel.width + _GAP for panel in panels.values()) + _GAP
    height = max(panel.height for panel in panels.values()) + _CAPTION + _GAP
    sheet = Image.new("RGB", (width, height), "white")
    pen, left = ImageDraw.Draw(sheet), _GAP
    for name, panel in panels.items():
        pen.text((left, 10), name.capitalize(), "black", ImageFont.load_default(24))
        sheet.paste(panel, (left, _CAPTION))
        left += panel.width + _GAP
    return sheet
