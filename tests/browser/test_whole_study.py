"""From the link to the export, as a participant and then as a researcher."""

import json
import re

import pytest
from django.conf import settings
from playwright.sync_api import expect

from studyplatform.studies.exits import cohort_link
from studyplatform.studies.wording import find_giveaways
from tests.support import factories
from tests.support.player import download, moment, picture, press, serious_findings, settle, sign_in

pytestmark = pytest.mark.browser
GAME = "orvi"  # needs both keys and clicks


def solution(name):
    return json.loads((settings.BUNDLED_GAMES / name / "solution.json").read_text())["levels"]


def as_text(message):
    if isinstance(message, str):
        return message
    return message[2 : 2 + int.from_bytes(message[:2])].decode()


def test_a_participant_wins_across_a_reload_and_the_export_equals_what_was_pressed(
    server, new_page
):
    version = factories.bundled_version(GAME)
    study = factories.study(version, practice_game=factories.bundled_version("warm"))
    page = new_page()
    page.goto(cohort_link(study.cohorts.get(), server.url))

    def go(label):
        assert find_giveaways(page.content()) == []
        assert not re.search(rf"{GAME}|{study.slug}|Secret title", page.content() + page.url, re.I)
        assert serious_findings(page) == []
        page.get_by_role("button", name=label).or_(page.get_by_role("link", name=label)).click()

    go("I agree")
    go("Continue")
    go("Start practice")
    press(page, *(action for level in solution("warm") for action in level))
    moment(page, "won").get_by_role("link").click()
    go("Start the game")

    pressed = []
    for level, actions in enumerate(solution(GAME), start=1):
        # A reset on entering a level, and an undone move, count like any other action.
        actions = {2: [0, *actions], 4: [actions[0], 7, *actions]}.get(level, actions)
        press(page, *actions[:2])
        if level == 3:
            before = picture(page)
            page.reload()
            settle(page)
            assert picture(page) == before
            expect(page.locator("#level")).to_have_text("Level 3 of 7")
            assert serious_findings(page) == []
        press(page, *actions[2:])
        pressed.append(actions)
    page.wait_for_function("() => !document.getAnimations().length")
    go("Continue")
    go("No, it was new to me")

    code = page.locator("#completion-code").inner_text()
    expect(page.get_by_text("ARC-AGI-3")).to_be_visible()
    page.goto(cohort_link(study.cohorts.get(), server.url))
    expect(page.locator("#completion-code")).to_have_text(code)

    staff = sign_in(new_page(), server)
    staff.goto(f"{server.url}/staff/studies/{study.slug}/results/")
    counts = [str(len(actions)) for actions in pressed]
    expect(staff.locator(".levels strong")).to_have_text(counts, timeout=60_000)
    assert serious_findings(staff) == []
    assert [row["baseline"] for row in download(staff, "Baselines")] == counts
    (run,) = [row for row in download(staff, "Runs") if row["in_baseline"] == "true"]
    assert (run["verdict"], run["level_actions"]) == ("first", " ".join(counts))
    exported = [row for row in download(staff, "Actions") if row["run"] == run["run"]]
    assert [as_pressed(row) for row in exported] == [a for actions in pressed for a in actions]
    assert {row["device"] for row in exported} == {"keyboard", "mouse"}
    (participant,) = download(staff, "Participants")
    assert participant["outcome"] == "completed"
    assert code not in participant.values()


def as_pressed(row):
    action = 0 if row["action"] == "RESET" else int(row["action"][-1])
    return [action, int(row["x"]), int(row["y"])] if row["x"] else action


def test_nothing_that_reaches_the_browser_names_the_game_or_the_purpose(server, new_page):
    version = factories.bundled_version(GAME)
    run = factories.run(factories.participant(factories.study(version, action_cap=2)))
    page = new_page()
    page.context.add_cookies([{"name": "study_browser", "value": run.cookie, "url": server.url}])
    responses, messages = [], []
    page.on("response", lambda response: responses.append(response))
    page.on("websocket", lambda link: link.on("framereceived", lambda data: messages.append(data)))
    page.goto(f"{server.url}/s/{run.participant.token}/play/")
    press(page, 1, 2)
    expect(moment(page, "over")).to_be_visible()

    fetched = [f"{each.url} {each.all_headers()} {each.text()}" for each in responses]
    heard = "\n".join([*fetched, *map(as_text, messages)])
    assert "class Link" in heard
    assert '"type":"answer"' in heard
    assert find_giveaways(heard) == []
    assert not re.search(rf"{GAME}|{version.content_hash[:8]}|action_cap|baseline\"", heard, re.I)
