"""QR codes, drawn as one SVG path so that they print sharply and need no request."""

from dataclasses import dataclass
from itertools import groupby

import qrcode


@dataclass(frozen=True)
class QrCode:
    side: int  # in modules, with the quiet border
    path: str


def qr_code(text: str) -> QrCode:
    code = qrcode.QRCode()
    code.add_data(text)
    rows = code.get_matrix()
    strokes = []
    for y, row in enumerate(rows):
        x = 0
        for is_dark, modules in groupby(row):
            length = len(list(modules))
            if is_dark:
                strokes.append(f"M{x} {y}h{length}v1h-{length}z")
            x += length
    return QrCode(len(rows), "".join(strokes))
