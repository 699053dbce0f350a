import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.player import serious_findings, sign_in
from tests.support.results import GAME, crowd, imported_study
from tests.support.review import address

pytestmark = pytest.mark.browser


def test_a_chart_saves_as_png_and_a_click_near_a_line_opens_its_run(server, new_page):
    study = imported_study([*crowd(12), [100, -20]])
    page = sign_in(new_page(), server)
    page.goto(server.url + address("game_results", study, GAME))
    assert serious_findings(page) == []

    chart = page.locator("#signature")
    with page.expect_download() as started:
        chart.get_by_role("button", name="PNG").click()
    assert started.value.suggested_filename.endswith("levels-completed-against-actions.png")
    with Image.open(started.value.path()) as picture:
        colours = {colour for _, colour in picture.convert("RGB").getcolors(2**24)}
        assert (picture.format, picture.width) == ("PNG", 2064)
    assert {(255, 255, 255), (0x00, 0x7A, 0x5A)} <= colours  # the paper, and the best known path

    chart.get_by_label("Width to save at").select_option("single")
    chart.get_by_label("No titles").check()
    for button in ("SVG", "PNG"):
        with page.expect_download() as started:
            chart.get_by_role("button", name=button).click()
        assert started.value.suggested_filename.endswith(f"-single-no-titles.{button.lower()}")
    with Image.open(started.value.path()) as picture:
        assert picture.info["dpi"] == pytest.approx((600, 600), abs=0.1)
        assert picture.width == round(90 / 25.4 * 600)

    end = chart.locator("[data-told='1 of 3 levels in 120 actions'] path")
    end.scroll_into_view_if_needed()
    box = end.bounding_box()
    near = (box["x"] + box["width"] + 4, box["y"] - 4)
    page.mouse.move(*near)
    expect(chart.locator(".tip")).to_have_text("1 of 3 levels in 120 actions")
    page.mouse.click(*near)
    expect(page).to_have_url(server.url + address("run", study, study.runs.get(source_id="r12")))
