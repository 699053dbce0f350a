import re

import pytest
from playwright.sync_api import expect

from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.picture import PALETTE
from studyplatform.play.services.runs import end_run, report_problem
from studyplatform.review.selection import exclusion_of
from tests.support import factories
from tests.support.games import ANIMATE, CLICK, LEFT, RIGHT, WINNING
from tests.support.logs import recorded
from tests.support.player import serious_findings, sign_in
from tests.support.review import address

pytestmark = pytest.mark.browser

CELLS = """canvas => {
    const [size, cells] = [canvas.width / 64, []];
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.width);
    for (let y = 0; y < 64; y++) for (let x = 0; x < 64; x++) {
        const at = 4 * size * (y * canvas.width + x);
        cells.push(...data.slice(at, at + 3));
    }
    return cells.join();
}"""


def part(page, name, pane=0):
    return page.locator(".pane").nth(pane).locator(f"[data-part={name}]")


def expect_board(page, run, number, frame=-1, pane=0, stored_at=None):
    """The viewer is at that action, and its canvas holds the stored frame, cell for cell."""
    frames = unpack_frames(bytes(run.actions.get(number=stored_at or number).frames))
    expect(part(page, "number", pane)).to_have_value(str(number))
    expect(page.locator(".pane").nth(pane)).to_have_attribute("aria-busy", "false")
    label = f"Frame {frame % len(frames) + 1} of {len(frames)}"
    expect(part(page, "frame-label", pane)).to_have_text(label)
    colours = [str(value) for cell in frames[frame].flat for value in bytes.fromhex(PALETTE[cell])]
    assert part(page, "board", pane).evaluate(CELLS) == ",".join(colours)


def test_staff_follow_a_report_into_the_replay_compare_and_exclude(server, new_page):
    study = factories.study()
    actions = [ANIMATE, LEFT, RIGHT, RIGHT, RIGHT, (CLICK, 10, 20), RIGHT]
    run, winner = factories.played(study, actions, end=None), factories.played(study, WINNING)
    report_problem(run, "<i>Level 2 is broken")
    run.reports.update(number=6)
    end_run(run.pk, "gave_up")
    page = sign_in(new_page(), server)
    keys = page.keyboard

    page.goto(server.url + address("reports", study))
    page.get_by_role("link", name="Level 2, after action 6").click()
    expect_board(page, run, 6)
    expect(part(page, "remarks")).to_contain_text("<i>Level 2 is broken")
    expect(part(page, "think")).to_have_text("0.10 s")
    ring = part(page, "clicks").locator(".ring")
    assert (ring.get_attribute("cx"), ring.get_attribute("cy")) == ("10.5", "20.5")
    assert serious_findings(page) == []

    for key, number in (("ArrowLeft", 5), ("Home", 0), ("2", 5), ("m", 6), ("End", 7)):
        keys.press(key)
        expect_board(page, run, number)
    part(page, "scrubber").fill("1")
    expect_board(page, run, 1)
    keys.press(",")
    expect(page).to_have_url(re.compile(r"\?action=1&frame=11$"))
    page.reload()
    expect_board(page, run, 1, frame=10)
    page.get_by_label("Speed").select_option("40")
    page.get_by_role("button", name="Play").click()
    expect_board(page, run, 7)
    expect(part(page, "play")).to_have_text("Play")

    # In step, the quicker run waits at the end of a level for the other.
    page.get_by_role("button", name="Level 1").click()
    page.get_by_role("link", name="Choose a run").click()
    page.get_by_role("link", name=f"Beside {winner.token[:8]}").last.click()
    expect_board(page, winner, 0, pane=1)
    part(page, "scrubber").fill("4")
    expect(part(page, "outcome", pane=1)).to_have_text("Completed; waiting")
    keys.press("]")
    keys.press("ArrowRight")
    expect_board(page, run, 6)
    expect_board(page, winner, 4, pane=1)
    for key in ("s", "x", "End"):
        keys.press(key)
    expect_board(page, winner, 9, pane=1)

    # Typing a reason steers nothing, and the decision leads back to the same place.
    reason = page.locator("#reports").get_by_label("Reason for excluding")
    reason.press_sequentially("1 is mis-drawn")
    reason.press("Enter")
    expect(page.get_by_text("Not in the baselines")).to_be_visible()
    expect_board(page, run, 6)
    expect_board(page, winner, 9, pane=1)
    run.refresh_from_db()
    assert exclusion_of(run) == "hand_run"

    # A long recording of a game that is not installed: only the frames near the place are fetched.
    long = recorded(study, 1000, has_frames=lambda number: number != 702)
    fetched = []
    page.on("request", lambda request: fetched.extend(re.findall(r"frames/(\d+)", request.url)))
    page.goto(f"{server.url}{address('replay', study, long.token)}?action=702")
    expect_board(page, long, 702, stored_at=701)
    expect(part(page, "device")).to_have_text("No frame: board of 701")
    assert fetched == ["3"]
    page.context.set_offline(True)
    keys.press("Home")
    expect(page.get_by_role("alert")).to_contain_text("The link to the server is lost")
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    expect_board(page, long, 0)
