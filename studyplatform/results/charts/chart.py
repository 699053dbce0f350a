"""A finished chart: inside a page, or as a file that explains itself."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

from django.utils.safestring import SafeString, mark_safe
from django.utils.text import slugify

from studyplatform.results.charts.drawing import (
    FONT_SIZE,
    INK,
    QUIET,
    WHITE,
    WIDTH,
    Drawing,
    wrapped,
)
from studyplatform.results.charts.table import ChartTable
from studyplatform.results.figures import Headcount
from studyplatform.results.study import Results

_FONTS = "Inter, 'Helvetica Neue', Arial, sans-serif"
_MARGIN = 24
_WARNING = "#84430a"


@dataclass(frozen=True)
class Chart:
    title: str
    note: str  # what a reader must know to read it rightly
    drawing: Drawing
    height: float
    table: ChartTable
    headcount: Headcount | None = None  # if it does not rest on those behind the baselines

    def warnings(self, results: Results) -> list[str]:
        """What must go with it wherever it is taken."""
        count, warnings = self.headcount or results.headcount, []
        if results.simulated:
            warnings.append("Simulated data: programs played these runs, not people.")
        if count.is_provisional:
            warnings.append(f"Provisional: {count} of {count.target:,} participants.")
        return warnings

    def inline(self) -> SafeString:
        """The page gives the title and the note."""
        root = _root(WIDTH, self.height, {"role": "img", "aria-label": self.title})
        root.append(self.drawing.element)
        return mark_safe(tostring(root, encoding="unicode"))  # ElementTree escapes all text

    def file_name(self, results: Results) -> str:
        population = "simulated" if results.simulated else ""
        return slugify(f"{results.study.slug} {population} {self.title}") + ".svg"

    def document(self, results: Results) -> str:
        page = Drawing()
        y = _paragraph(page, _MARGIN, self.title, 17, font_weight="600")
        y = _paragraph(page, y + 2, results.study.title, FONT_SIZE, fill=QUIET)
        for warning in self.warnings(results):
            y = _paragraph(page, y, warning, FONT_SIZE, fill=_WARNING, font_weight="600")
        body = page.add("g", transform=f"translate({_MARGIN} {y + 12:.0f})")
        body.element.append(self.drawing.element)
        y = _paragraph(page, y + self.height + 20, self.note, 11, fill=QUIET)

        width, height = WIDTH + 2 * _MARGIN, round(y + _MARGIN)
        size = {"width": str(width), "height": str(height)}
        root = _root(width, height, {"xmlns": "http://www.w3.org/2000/svg", **size})
        Drawing(root).add("title", self.title + (" (simulated)" if results.simulated else ""))
        Drawing(root).add("rect", width=width, height=height, fill=WHITE)
        root.append(page.element)
        return tostring(root, encoding="unicode") + "\n"


def _root(width: float, height: float, attributes: dict[str, str]) -> Element:
    shared = {"font-family": _FONTS, "font-size": str(FONT_SIZE), "fill": INK}
    return Element("svg", {"viewBox": f"0 0 {width:.0f} {height:.0f}"} | shared | attributes)


def _paragraph(page: Drawing, top: float, words: str, size: float, **style: str) -> float:
    """Returns where it ends."""
    for line in wrapped(words, WIDTH, size):
        page.text(_MARGIN, top + 0.7 * size, line, font_size=size, **style)
        top += 1.4 * size
    return top
