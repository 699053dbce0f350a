"""The game screen."""

import io
from datetime import timedelta

import pytest
from PIL import Image
from playwright.sync_api import expect

from studyplatform.engine.picture import PALETTE
from tests.support import factories
from tests.support.games import ANIMATE, LEFT, LOSE, RESET, RIGHT, SPECIAL, UNDO, WINNING
from tests.support.player import moment, open_run, picture, point_at, press, settle
from tests.support.sockets import logged

pytestmark = pytest.mark.browser
ALL_COLOURS = "cells[:] = np.arange(64) % 16"


@pytest.fixture
def start(server, new_page):
    def start_game(special="pass", plan=None, fps=10, **screen):
        study = factories.study(factories.game_version(special, fps=fps), **plan or {})
        run = factories.run(factories.participant(study))
        return open_run(new_page(**screen), server, run), run

    return start_game


def note_moments(page):
    """Some last only a second, which a busy machine's polling could miss."""
    page.evaluate("""() => {
        window.momentsShown = new Set();
        const note = () => momentsShown.add(
            document.querySelector("[data-moment]:not([hidden])")?.dataset.moment);
        new MutationObserver(note).observe(moments, {attributes: true, subtree: true});
    }""")


def clicks(run):
    log = run.actions.filter(number__gt=0).order_by("number")
    return [(action.data["x"], action.data["y"], action.device) for action in log]


@pytest.mark.parametrize(
    ("width", "height", "density"),
    [(1366, 768, 1), (1093, 615, 1.25), (911, 512, 1.5), (390, 700, 3)],
)
def test_the_board_fits_is_crisp_and_takes_exact_clicks(start, width, height, density):
    viewport = {"width": width, "height": height}
    page, run = start(ALL_COLOURS, viewport=viewport, device_scale_factor=density)
    cells = [(0, 0, 0.2), (63, 63, 0.8), (31, 32, 0.2), (31, 32, 0.8), (63, 0, 0.5)]
    for x, y, within in cells:
        page.mouse.click(*point_at(page, x, y, within))
        settle(page)
    assert clicks(run) == [(x, y, "mouse") for x, y, _ in cells]

    box = page.locator("#board").bounding_box()
    assert min(box["x"], box["y"], width - box["x"] - box["width"]) >= 0
    assert height - box["y"] >= box["height"] > 0.7 * min(width, height)
    page.mouse.move(0, 0)
    press(page, SPECIAL)
    inside = {"x": box["x"] + 2, "y": box["y"] + 2, "width": box["width"] - 4, "height": 40}
    on_screen = Image.open(io.BytesIO(page.screenshot(clip=inside))).convert("RGB")
    assert {bytes(colour).hex().upper() for _, colour in on_screen.getcolors(9999)} == set(PALETTE)


def test_touch_plays_by_tapping_the_board_and_the_buttons(start):
    page, run = start(viewport={"width": 390, "height": 780}, has_touch=True, is_mobile=True)
    page.touchscreen.tap(*point_at(page, 10, 50))
    settle(page)
    assert clicks(run) == [(10, 50, "touch")]
    for name in ("Up", "Left", "Right", "Restart level"):
        page.get_by_role("button", name=name, exact=True).tap()
        settle(page)
    assert logged(run) == [6, SPECIAL, LEFT, RIGHT, RESET]
    assert set(run.actions.filter(number__gt=0).values_list("device", flat=True)) == {"touch"}


def test_the_keyboard_alone_can_click(start):
    page, run = start()
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    settle(page)
    assert clicks(run) == [(30, 33, "keyboard")]


def test_a_key_held_or_pressed_through_an_animation_is_not_an_action(start):
    page, run = start(fps=3)
    page.keyboard.down("ArrowDown")
    expect(page.locator("#player")).to_have_attribute("data-phase", "showing")
    page.keyboard.press("ArrowLeft")
    for _ in range(5):
        page.keyboard.down("ArrowDown")  # the browser marks these as repeats
    settle(page)
    page.keyboard.down("ArrowDown")
    page.keyboard.up("ArrowDown")
    press(page, RIGHT)
    assert logged(run) == [ANIMATE, RIGHT]


def test_other_keyboard_layouts_mean_what_the_player_means(start):
    page, run = start()
    for code, key in [("KeyS", "r"), ("KeyR", "\u043a")]:  # Colemak's "down", and a Cyrillic R
        page.evaluate(
            "init => dispatchEvent(new KeyboardEvent('keydown', init))", {"code": code, "key": key}
        )
        settle(page)
    assert logged(run) == [ANIMATE, RESET]


def test_a_slow_answer_says_so(start, tmp_path):
    release = tmp_path / "release"
    page, run = start(f"while not os.path.exists({str(release)!r}): time.sleep(0.01)")
    page.keyboard.press("ArrowUp")
    expect(moment(page, "lost")).to_be_visible(timeout=30_000)
    release.touch()
    settle(page)
    expect(moment(page, "lost")).to_be_hidden()
    assert logged(run) == [SPECIAL]


def test_unavailable_actions_are_shown_as_such_and_send_nothing(start):
    page, run = start()
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    expect(page.get_by_text("You can click or tap the board")).to_be_visible()
    press(page, UNDO, LOSE, RIGHT, [6, 1, 1])
    expect(moment(page, "game_over")).to_be_visible()
    expect(page.get_by_role("button", name="Right")).to_be_disabled()
    expect(page.locator(".clicking:visible")).to_have_count(0)

    page.get_by_role("button", name="Try this level again").click()
    press(page, *WINNING[:2])
    note_moments(page)
    page.keyboard.press("d")
    settle(page)
    assert "level" in page.evaluate("[...momentsShown]")
    expect(page.locator("#level")).to_have_text("Level 2 of 3")
    assert logged(run) == [LOSE, RESET, *WINNING[:3]]


def test_patterns_tell_all_sixteen_colours_apart_without_hue_and_are_in_the_data(start):
    page, run = start(ALL_COLOURS)
    press(page, SPECIAL)
    page.get_by_label("Patterns on colours").check()
    page.reload()
    press(page, SPECIAL)
    assert [a.patterns for a in run.actions.filter(number__gt=0).order_by("number")] == [
        False,
        True,
    ]

    board = Image.open(io.BytesIO(page.locator("#board").screenshot())).convert("L")
    cell = page.evaluate("document.getElementById('board').width") // 64
    tiles = [board.crop((i * cell, cell, (i + 1) * cell, 2 * cell)).tobytes() for i in range(16)]
    shapes = [tuple(shade == max(tile) for shade in tile) for tile in tiles]
    assert len(set(shapes[5:])) == 11  # ten marks, and plain
    assert len({tile[0] for tile in tiles[:6]}) == 6  # the greys


def test_a_second_tab_takes_over_and_the_first_says_so(start):
    first, run = start()
    press(first, RIGHT)
    second = first.context.new_page()
    second.goto(first.url)
    expect(moment(first, "taken_over")).to_be_visible()
    press(first, LEFT)
    press(second, RIGHT)

    first.get_by_role("link", name="Play here instead").click()
    expect(moment(second, "taken_over")).to_be_visible()
    press(first, RIGHT)
    assert logged(run) == [RIGHT] * 3


@pytest.mark.parametrize("lost", ["the action", "its answer"])
def test_a_link_that_drops_on_the_winning_action_stores_it_once(server, new_page, lost):
    run = factories.run(factories.participant(factories.study()))
    page, drops = new_page(), []

    def meddle(browser_side):
        server_side = browser_side.connect_to_server()

        def relay(message, onward, what):
            is_last = '"n":9' in (message if isinstance(message, str) else repr(message))
            if is_last and what == lost and not drops:
                drops.append(what)
                browser_side.close()
            else:
                onward.send(message)

        browser_side.on_message(lambda message: relay(message, server_side, "the action"))
        server_side.on_message(lambda message: relay(message, browser_side, "its answer"))

    page.route_web_socket("**/ws/**", meddle)
    press(open_run(page, server, run), *WINNING)
    expect(moment(page, "won")).to_be_visible()
    assert (drops, logged(run)) == ([lost], WINNING)


def test_giving_up_needs_confirming_and_keys_do_not_play_behind_a_dialog(start):
    page, run = start()
    page.get_by_role("button", name="Report a problem").click()
    page.get_by_label("What seems wrong?").press_sequentially("wasd r f")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("Your report was sent")).to_be_visible()
    page.get_by_role("button", name="Give up", exact=True).click()
    page.get_by_role("button", name="Keep playing").click()
    page.wait_for_function("() => document.activeElement === document.body")
    press(page, LOSE)

    page.get_by_role("button", name="Give up", exact=True).click()
    page.get_by_role("button", name="Yes, give up").click()
    expect(page.get_by_text("Had you played that game before?")).to_be_visible()
    run.refresh_from_db()
    assert (run.end_reason, logged(run), run.reports.get().text) == ("gave_up", [LOSE], "wasd r f")


def test_time_running_out_and_a_fault_each_say_so_and_lead_on(start):
    page, _ = start(plan={"time_limit": timedelta(seconds=1)})
    expect(moment(page, "time_up")).to_be_visible(timeout=30_000)

    page, _ = start("1 / 0")
    board = picture(page)
    press(page, SPECIAL)
    assert picture(page) == board
    moment(page, "fault").get_by_role("link").click()
    expect(page.get_by_text("It is not held against you")).to_be_visible()
