import time

import pytest
from playwright.sync_api import expect

from tests.support import games
from tests.support.games import RIGHT, WINNING
from tests.support.installation import eventually, is_running
from tests.support.player import moment, picture, press, settle

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_play_resumes_on_the_same_board_and_the_outage_is_not_charged(
    installation, new_page, tmp_path
):
    installation.migrate().run("add_games", games.write_folder(tmp_path))
    link = installation.run("create_study", "pilot", "line", "--no-practice").stdout.strip()
    page = new_page()
    with installation.serve() as server:
        page.goto(link.replace(":8000", f":{server.port}"))
        for label in ("I agree", "Continue", "Start the game"):
            page.get_by_role("button", name=label).click()
        press(page, *WINNING[:4], [6, 5, 50])
        board = picture(page)

        children = server.descendants()
        server.process.kill()
        eventually(lambda: not any(map(is_running, children)))
        expect(moment(page, "lost")).to_be_visible()
        time.sleep(3)  # a shorter gap is not an outage
        page.keyboard.press("ArrowLeft")

    with installation.serve(port=server.port):
        settle(page)
        assert picture(page) == board
        press(page, *WINNING[4:])
        expect(moment(page, "won")).to_be_visible()

    log = installation.query("SELECT action_id FROM play_loggedaction ORDER BY number")
    assert [action for (action,) in log] == [0, *[RIGHT] * 4, 6, *[RIGHT] * 5]
    assert ("outage",) in installation.query("SELECT cause FROM play_pause")
