"""Frames as pictures."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from studyplatform.engine.frames import Frame

PALETTE = (
    *("FFFFFF", "CCCCCC", "999999", "666666", "333333", "000000", "E53AA3", "FF7BCC"),
    *("F93C31", "1E93FF", "88D8F1", "FFDC00", "FF851B", "921231", "4FCC30", "A356D6"),
)
_BLACK = 5  # for a transparent cell that a game has left in its frame, as in the player
_COVER_SIZE = 16


def frame_png(frame: Frame, palette: Sequence[str] = PALETTE) -> bytes:
    """A PNG with one pixel per cell."""
    image = Image.fromarray(np.where(frame < len(palette), frame, _BLACK).astype(np.uint8))
    image.putpalette(bytes.fromhex("".join(palette).replace("#", "")))
    output = io.BytesIO()
    image.save(output, "PNG", bits=8)
    return output.getvalue()


def colour_bands(frame: Frame) -> Frame:
    """A frame's colours, each in its share, with nothing left of where they were."""
    colours, counts = np.unique(frame, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    # By square root, so that the small, bright things show beside the background.
    edges = np.cumsum(np.sqrt(counts[order]))
    diagonal = np.add.outer(np.arange(_COVER_SIZE), np.arange(_COVER_SIZE)) / (2 * _COVER_SIZE - 1)
    bands: Frame = colours[order][np.searchsorted(edges / edges[-1], diagonal)]
    return bands
