"""Charts saved for a journal."""

from xml.etree import ElementTree

import pytest

from tests.support.commands import output_of
from tests.support.results import GAME, crowd, imported_study
from tests.support.review import address

pytestmark = pytest.mark.django_db

POINTS_PER_MM = 72 / 25.4


def shown_in(svg):
    return " ".join(each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text"))


@pytest.mark.parametrize(
    ("width", "mm"), [("single", 90), ("one-and-a-half", 140), ("double", 190)]
)
def test_a_chart_has_its_size_on_paper_and_text_of_seven_points(staff_client, tmp_path, width, mm):
    study, file = imported_study(crowd(4)), tmp_path / "chart.svg"
    output_of("chart", study.slug, "distribution", "--width", width, "--out", file)
    download = staff_client.get(address("chart", study, "distribution"), {"width": width})
    assert download.text == file.read_text()
    root = ElementTree.fromstring(download.text)
    *_, across, down = map(float, root.get("viewBox").split())
    assert root.get("width") == f"{mm}mm"
    assert float(root.get("height").removesuffix("mm")) == pytest.approx(down * mm / across, 1e-4)
    assert 7 <= float(root.get("font-size")) * mm / across * POINTS_PER_MM < 7.2


def test_a_chart_without_titles_keeps_its_warning_and_its_axes(tmp_path):
    study, file = imported_study(crowd(4)), tmp_path / "chart.svg"
    for options in ([], ["--no-titles"]):
        output_of("chart", study.slug, "drop-out", "--out", file, *options)
        shown = shown_in(file.read_text())
        assert "Provisional" in shown
        assert "Runs that reached it" in shown
        assert (GAME in shown, "stronger players" in shown) == (not options, not options)


def test_an_unknown_width_is_refused(staff_client):
    answer = staff_client.get(address("chart", imported_study([[3]]), "flow"), {"width": "wide"})
    assert (answer.status_code, answer.text.startswith("Width: Select a valid")) == (400, True)
