"""Quick hands and small screens: what a player did not mean must not be recorded."""

import pytest
from playwright.sync_api import expect

from tests.support import factories, tasks
from tests.support.games import ANIMATE, LEFT, LOSE, RIGHT, SPECIAL
from tests.support.installation import eventually
from tests.support.player import moment, open_run, press, settle
from tests.support.sockets import logged
from tests.support.task_editor import Editor, edits

pytestmark = pytest.mark.browser
PHONE = {"has_touch": True, "is_mobile": True}
ARROWS = {SPECIAL: "ArrowUp", ANIMATE: "ArrowDown", LEFT: "ArrowLeft", RIGHT: "ArrowRight"}


@pytest.fixture
def start(server, new_page):
    def start_game(**screen):
        run = factories.run(factories.participant(factories.study()))
        return open_run(new_page(**screen), server, run), run

    return start_game


def type_at_once(page, actions):
    page.evaluate(
        "keys => keys.forEach(key => dispatchEvent(new KeyboardEvent('keydown', {key})))",
        [ARROWS[action] for action in actions],
    )


def test_a_quick_sequence_runs_in_order_or_its_rest_is_visibly_dropped(start):
    page, run = start()
    press(page, SPECIAL)
    page.evaluate(
        "new MutationObserver(() => window.told = true).observe(dropped, {attributes: 1})"
    )
    sequence = [RIGHT, LEFT, SPECIAL, RIGHT, RIGHT, LEFT, LEFT, SPECIAL]
    type_at_once(page, sequence)
    settle(page)
    played = logged(run)[1:]
    assert played == sequence[: len(played)]
    assert (played != sequence) == page.evaluate("Boolean(window.told)")  # only on a busy machine


def test_keys_that_go_on_through_an_animation_are_all_dropped_until_the_hand_pauses(start):
    page, run = start()
    page.evaluate("""async () => {
        const hit = (key) => dispatchEvent(new KeyboardEvent("keydown", {key}));
        hit("ArrowDown");
        const typing = setInterval(() => hit("ArrowLeft"), 20);
        while (player.dataset.phase !== "ready") await new Promise(requestAnimationFrame);
        clearInterval(typing);
        hit("ArrowRight");
    }""")
    expect(page.locator("#dropped")).to_be_visible()
    expect(page.locator("#dropped")).to_be_hidden()
    press(page, SPECIAL)
    assert logged(run) == [ANIMATE, SPECIAL]


def test_a_double_press_on_submit_neither_confirms_nor_repeats_a_trial(server, new_page):
    run = tasks.task_run(factories.task_version())
    editor = Editor(new_page(), server, run)
    editor.page.dblclick("#submit")
    expect(editor.notice("untouched")).to_be_visible()
    editor.press("i")
    editor.settle()
    assert edits(run) == ["copy_input"]
    editor.page.dblclick("#submit", delay=100)
    expect(editor.notice("wrong")).to_be_visible()
    editor.settle()
    assert edits(run) == ["copy_input", "submit"]

    tapped = tasks.task_run(factories.task_version())
    editor = Editor(new_page(), server, tapped)
    editor.page.evaluate("submit.click(), submit.click()")  # as keys do, and taps in Safari
    editor.press("i")
    editor.settle()
    assert edits(tapped) == ["copy_input"]


def test_a_blank_rule_is_refused(server, new_page):
    run = tasks.task_run(factories.task_version(), asks_rule=True)
    editor = Editor(new_page(), server, run)
    editor.press("i", "Control+Enter")
    editor.page.fill("#rule-text", " \n\u00a0\u200b")
    editor.click("Send and submit")
    expect(editor.page.get_by_text("Please write a few words")).to_be_visible()
    editor.page.fill("#rule-text", "?")
    editor.click("Send and submit")
    eventually(lambda: edits(run) == ["copy_input", "describe", "submit"])
    assert run.descriptions.get().text == "?"


@pytest.mark.parametrize(("width", "height"), [(568, 260), (667, 320), (844, 340), (390, 700)])
def test_a_phone_shows_the_way_out_and_the_whole_board_but_no_keys(start, width, height):
    page, _ = start(viewport={"width": width, "height": height}, **PHONE)
    if width > height:  # upright, the page scrolls
        expect(page.get_by_role("button", name="Give up", exact=True)).to_be_in_viewport(ratio=1)
    press(page, LOSE)
    expect(moment(page, "game_over").get_by_role("button")).to_be_in_viewport(ratio=1)
    expect(page.locator("#board")).to_be_in_viewport(ratio=1)
    banner, board = moment(page, "game_over").bounding_box(), page.locator("#board").bounding_box()
    assert banner["x"] > board["x"] + board["width"] or banner["y"] > board["y"] + board["height"]
    expect(page.locator("kbd:visible")).to_have_count(0)


def test_the_page_before_the_practice_names_keys_only_where_there_are_some(server, new_page):
    practice = factories.game_version().identifier
    study = factories.specified_study(games={"practice": practice})
    for screen, has_keys in (({}, True), (PHONE, False)):
        page, who = new_page(**screen), factories.participant(study)
        page.context.add_cookies(
            [{"name": "study_browser", "value": who.cookie, "url": server.url}]
        )
        page.goto(f"{server.url}/s/{who.token}/")
        expect(page.locator(".legend:visible")).to_have_count(1)
        assert bool(page.locator("kbd:visible").count()) == has_keys
