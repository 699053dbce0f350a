"""What a page gives `replay/viewer.html` for each run that it shows."""

from dataclasses import dataclass
from typing import ClassVar

from studyplatform.play.models import Run
from studyplatform.play.playback.frames import PIECE_SIZE


@dataclass(frozen=True)
class Pane:
    """`address` is the run's replay page. Below it must lie `outline/` and `frames/N/`."""

    run: Run
    address: str
    piece_size: ClassVar[int] = PIECE_SIZE
