"""Two people, one after the other, at one lab seat."""

import pytest
from playwright.sync_api import expect

from studyplatform.lab.queries import short_code
from studyplatform.studies.identity import identify_by_roster
from tests.support import factories
from tests.support.games import LEFT, RIGHT, WINNING
from tests.support.installation import eventually
from tests.support.lab import board_path, new_room
from tests.support.player import moment, picture, press, serious_findings, settle, sign_in
from tests.support.sockets import logged

pytestmark = pytest.mark.browser


@pytest.fixture(autouse=True)
def _patience():
    """Pages follow the room by asking every two seconds, and the machine may be busy."""
    expect.set_options(timeout=30_000)
    yield
    expect.set_options(timeout=None)


def button(page, name):
    return page.get_by_role("button", name=name)


def open_seat(page, server, room, number):
    page.goto(f"{server.url}/seat/{short_code(room.seats.get(number=number))}")
    return page


def sit_down(page):
    button(page, "Start").click()
    button(page, "I agree").click()
    page.wait_for_url("**/instructions/")


def begin_game(page):
    page.locator("main form .button.primary").click()
    page.wait_for_url("**/ready/")
    page.locator("main form .button.primary").click()
    settle(page)


def finish(page):
    moment(page, "won").get_by_role("link").click()
    page.locator("[name=played_before][value=no]").click()
    page.wait_for_url("**/debrief/")


def test_two_people_take_turns_at_a_seat_with_a_pause_and_a_move(server, new_page):
    room = new_room(games={"soft_minutes": 0.01, "hard_minutes": 20})
    board = sign_in(new_page(), server)
    board.goto(server.url + board_path(room))
    computer = open_seat(new_page(), server, room, 1)
    assert serious_findings(computer) == []

    # The board follows the seat without taking a half-typed note, or the focus.
    note = board.get_by_label("What happened?")
    note.fill("Half a no")
    sit_down(computer)
    expect(board.locator("#seat-1")).to_contain_text("Instructions")
    expect(note).to_be_focused()
    button(board, "Pause the room").click()
    expect(computer.get_by_role("dialog", name="Paused")).to_be_visible()
    expect(note).to_have_value("Half a no")
    button(board, "Resume the room").click()

    # A pause in a game covers the board, and is left out of the think time.
    begin_game(computer)
    computer.get_by_label("Patterns on colours").click()
    press(computer, RIGHT)
    button(board, "Pause seat 1").click()
    expect(moment(computer, "paused")).to_be_visible()
    expect(computer.locator("#board")).to_be_hidden()
    computer.keyboard.press("ArrowLeft")
    assert serious_findings(computer) == serious_findings(board) == []
    button(board, "Resume seat 1").click()
    press(computer, *WINNING[1:])
    first = room.study.runs.get()
    assert logged(first) == WINNING
    before, after = first.actions.filter(number__in=[1, 2]).order_by("number")
    between = after.received_at - before.received_at
    assert after.think_ms < between.total_seconds() * 1000 - 500

    # The handover leaves nothing in another tab or behind the Back button.
    finish(computer)
    other_tab = computer.context.new_page()
    other_tab.goto(computer.url)
    button(computer, "Clear this computer").click()
    expect(button(other_tab, "Start")).to_be_visible()
    other_tab.close()
    computer.go_back()
    expect(button(computer, "Start")).to_be_visible()

    # The second person starts clean, and is moved in the middle of a level.
    sit_down(computer)
    begin_game(computer)
    expect(computer.get_by_label("Patterns on colours")).not_to_be_checked()
    press(computer, RIGHT, LEFT, RIGHT)
    expect(computer.locator("#soft-limit")).to_be_visible()
    seen = picture(computer)
    spare = open_seat(new_page(), server, room, 2)
    board.reload()
    board.get_by_role("link", name="Move, note or end").click()
    board.get_by_label("New seat").select_option("2")
    button(board, "Move").click()
    expect(button(computer, "Start")).to_be_visible()
    spare.get_by_label("The code").fill(board.locator(".move-code code").inner_text())
    button(spare, "Carry on").click()
    settle(spare)
    assert picture(spare) == seen

    spare.evaluate("""() => {
      Object.defineProperty(document, "hidden", { value: true, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }""")
    eventually(lambda: room.study.runs.latest("pk").longest_hidden)
    press(spare, *WINNING[1:])
    finish(spare)

    played = room.study.runs.order_by("pk")
    assert [(run.verdict, run.blind, run.end_reason) for run in played] == [
        ("first", True, "won")
    ] * 2
    assert [run.pauses.filter(cause="proctor").count() for run in played] == [1, 1]


def test_the_board_follows_a_reader_through_a_pause_to_a_corrected_id(server, new_page):
    room = new_room()
    board = sign_in(new_page(), server)
    board.goto(server.url + board_path(room))
    board.get_by_label("Roster id for seat 2").fill(factories.unique("next"))
    button(board, "Set for seat 2").click()
    computer = open_seat(new_page(), server, room, 1)
    computer.get_by_label("Your id").fill(factories.unique("mistyped"))
    button(computer, "Start").dblclick()
    expect(board.locator("#seat-1")).to_contain_text("Reading the consent form")
    expect(board.get_by_label("Roster id for seat 1")).to_have_count(0)

    button(board, "Pause the room").click()
    cover = computer.get_by_role("dialog", name="Paused")
    expect(cover).to_be_visible()
    assert serious_findings(computer) == serious_findings(board) == []
    button(board, "Resume the room").click()
    expect(cover).to_be_hidden()
    button(computer, "I agree").click()
    computer.wait_for_url("**/instructions/")
    begin_game(computer)
    press(computer, RIGHT)

    right = factories.unique("right")
    board.get_by_role("link", name="Move, note or end").click()
    board.get_by_label("Roster id").fill(right)
    button(board, "Set the id").click()
    expect(board.get_by_text("is changed")).to_be_visible()
    press(computer, *WINNING[1:])
    finish(computer)
    run = room.study.runs.get()
    assert (run.participant.identifier.external_id, run.verdict) == (right, "first")
    assert run.person.key_hash == identify_by_roster(right).key_hash

    # The next person can still say no during a pause.
    button(computer, "Clear this computer").click()
    button(computer, "Start").click()
    button(board, "Pause the room").click()
    button(computer, "Leave without taking part").click()
    expect(computer.get_by_text("Nothing about you was stored")).to_be_visible()
