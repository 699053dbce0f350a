"""Frames as pictures."""

import io

from PIL import Image

from studyplatform.engine.frames import Frame

PALETTE = (
    *("FFFFFF", "CCCCCC", "999999", "666666", "333333", "000000", "E53AA3", "FF7BCC"),
    *("F93C31", "1E93FF", "88D8F1", "FFDC00", "FF851B", "921231", "4FCC30", "A356D6"),
)


def frame_png(frame: Frame) -> bytes:
    """A PNG with one pixel per cell."""
    image = Image.fromarray(frame)
    image.putpalette(bytes.fromhex("".join(PALETTE)))
    output = io.BytesIO()
    image.save(output, "PNG", bits=8)
    return output.getvalue()
