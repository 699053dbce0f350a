"""The marks that charts are made of."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal
from xml.etree.ElementTree import Element, SubElement

FONT_SIZE = 12
_WIDTH: ContextVar[float] = ContextVar("chart_width", default=640)

# Okabe and Ito's hues. Shapes and dashes carry each distinction too.
BLUE, SKY, ORANGE, GREEN, PLUM = "#0072b2", "#9fd0ee", "#d55e00", "#007a5a", "#a8407e"
INK, QUIET, EDGE, GRID, WASH, WHITE = "#1f2933", "#59636e", "#9aa1a9", "#e6e8eb", "#f4f5f7", "#fff"

type Point = tuple[float, float]
type Shape = Literal[
    "dot", "ring", "cross", "diamond", "square", "triangle", "wedge", "arrow", "bar"
]

_OUTLINES: dict[Shape, str] = {
    "dot": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "ring": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "cross": "m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}",
    "diamond": "m0-{r}l{r} {r}l-{r} {r}l-{r}-{r}z",
    "square": "m-{r}-{r}h{d}v{d}h-{d}z",
    "triangle": "m0-{r}l{r} {d}h-{d}z",
    "wedge": "m0 {r}l{r}-{d}h-{d}z",
    "arrow": "m-{r}-{r}l{d} {r}l-{d} {r}z",
    "bar": "m-{r} 0h{d}",
}
_HOLLOW = {"ring", "cross", "triangle", "bar"}
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@contextmanager
def laid_out_for(width: float) -> Iterator[None]:
    """Drawings begun inside take this width, so that no chart has to pass it on."""
    token = _WIDTH.set(width)
    try:
        yield
    finally:
        _WIDTH.reset(token)


class Drawing:
    """An element to draw in. An attribute's underscores become hyphens."""

    def __init__(self, element: Element | None = None) -> None:
        self.element = Element("g") if element is None else element
        self.width = _WIDTH.get()
        self.right = self.width - 24  # where a plot ends, leaving room for its last tick's label

    def add(self, tag: str, words: str = "", /, **attributes: str | float) -> "Drawing":
        written = {
            name.strip("_").replace("_", "-"): _written(value) for name, value in attributes.items()
        }
        child = SubElement(self.element, tag, written)
        child.text = _written(words)
        return Drawing(child)

    def text(
        self, x: float, y: float, words: str, anchor: str = "start", **style: str | float
    ) -> None:
        """Centred on `y`. Not every editor knows `dominant-baseline`."""
        size = float(style.get("font_size", FONT_SIZE))
        self.add("text", words, x=x, y=y + 0.35 * size, text_anchor=anchor, **style)

    def line(self, points: Iterable[Point], colour: str, width: float = 1, **style: str) -> None:
        through = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add(
            "polyline", points=through, fill="none", stroke=colour, stroke_width=width, **style
        )

    def bar(self, left: float, right: float, y: float, height: float, colour: str) -> None:
        self.add("rect", x=left, y=y - height / 2, width=right - left, height=height, fill=colour)

    def whisker(self, left: float, right: float, y: float, colour: str = INK) -> None:
        outline = f"M{left:.1f} {y - 4:.1f}v8m0-4H{right:.1f}m0-4v8"
        self.add("path", d=outline, fill="none", stroke=colour, stroke_width=1.5)

    def mark(self, shape: Shape, at: Point, colour: str, radius: float = 4, **style: float) -> None:
        outline = f"M{at[0]:.1f} {at[1]:.1f}" + _OUTLINES[shape].format(r=radius, d=2 * radius)
        if shape in _HOLLOW:
            self.add("path", d=outline, fill="none", stroke=colour, stroke_width=1.5, **style)
        else:
            self.add("path", d=outline, fill=colour, **style)

    def legend(self, *entries: tuple[Shape, str, str]) -> float:
        """Shapes, colours and meanings, across the top. Returns where there is room again."""
        x, y = 0.0, 10.0
        for shape, colour, meaning in entries:
            width = 18 + width_of(meaning)
            if x + width > self.width:
                x, y = 0, y + 20
            self.mark(shape, (x + 7, y), colour, 6 if shape == "bar" else 4.5)
            self.text(x + 18, y, meaning)
            x += width + 14
        return y + 24


def width_of(words: str, size: float = FONT_SIZE) -> float:
    """A generous guess, since the reader's font is not known."""
    return size * sum(map(_ems, words))


def wrapped(words: str, room: float, size: float = FONT_SIZE) -> list[str]:
    """In lines that fit. A word is broken only if it is longer than a line."""
    lines = [""]
    for word in words.split():
        if width_of(joined := f"{lines[-1]} {word}".lstrip(), size) <= room:
            lines[-1] = joined
            continue
        lines += [""] * bool(lines[-1])
        for letter in word:
            lines += [""] * (width_of(lines[-1] + letter, size) > room)
            lines[-1] += letter
    return lines


def _ems(letter: str) -> float:
    if ord(letter) > 0x2E80 or letter in "mwMW@%":
        return 1
    return 0.75 if letter.isupper() or not letter.isascii() else 0.55


def _written(value: str | float) -> str:
    return _NOT_IN_XML.sub(" ", value) if isinstance(value, str) else f"{round(value, 2):g}"
