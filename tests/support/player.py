"""Plays in a real page, with real keys and clicks."""

import csv
import io

from axe_playwright_python.sync_playwright import Axe
from django.test import Client

from tests.support import factories

KEYS = {0: "r", 1: "ArrowUp", 2: "ArrowDown", 3: "ArrowLeft", 4: "ArrowRight", 5: "Space"}
KEYS[7] = "Control+z"


def settle(page):
    page.wait_for_selector("#player:is([data-phase=ready], [data-phase=ended])")


def point_at(page, x, y, within=0.5):
    box = page.locator("#board").bounding_box()
    return box["x"] + (x + within) * box["width"] / 64, box["y"] + (y + within) * box["height"] / 64


def press(page, *actions):
    for action in actions:
        settle(page)
        if isinstance(action, list | tuple):
            page.mouse.click(*point_at(page, *action[1:]))
        else:
            page.keyboard.press(KEYS[action])
    settle(page)


def picture(page):
    page.mouse.move(0, 0)  # away from the board, which outlines the cell under it
    return page.evaluate("document.getElementById('board').toDataURL()")


def moment(page, name):
    return page.locator(f"[data-moment={name}]")


def serious_findings(page):
    violations = Axe().run(page).response["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] != "minor"]


def open_run(page, server, run):
    page.context.add_cookies([{"name": "study_browser", "value": run.cookie, "url": server.url}])
    page.goto(f"{server.url}/s/{run.participant.token}/")
    settle(page)
    return page


def sign_in(page, server):
    client = Client()
    client.force_login(factories.staff())
    session = {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": server.url}
    page.context.add_cookies([session])
    return page


def download(page, label):
    with page.expect_download() as started:
        page.locator(".downloads").get_by_role("link", name=label).click()
    return list(csv.DictReader(io.StringIO(started.value.path().read_text())))
