"""Every page of the journey, on a phone's width, with nothing but the keyboard."""

import pytest
from playwright.sync_api import expect

from studyplatform.studies.exits import cohort_link
from tests.support import factories
from tests.support.games import WINNING
from tests.support.journeys import EVERYTHING, amend
from tests.support.player import press, serious_findings

pytestmark = pytest.mark.browser


def reach(page, target):
    for _ in range(30):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def use(page, name):
    reach(page, page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)))
    page.keyboard.press("Enter")


def choose(page, question, position):
    reach(page, page.get_by_role("group", name=question).get_by_role("radio").first)
    for key in ["Space", *["ArrowDown"] * position]:
        page.keyboard.press(key)


def write(page, question, text):
    reach(page, page.get_by_label(question))
    page.keyboard.type(text)


def arrive(page, words):
    expect(page.get_by_text(words).first).to_be_visible(timeout=30_000)
    page.wait_for_load_state()
    assert serious_findings(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_whole_journey_by_keyboard_at_phone_width(server, new_page):
    study = factories.specified_study(**EVERYTHING)
    page = new_page(viewport={"width": 320, "height": 700})
    page.goto(cohort_link(study.cohorts.get(), server.url))
    arrive(page, "Would you like to take part?")
    use(page, "I agree")
    arrive(page, "Are you 18 or older?")
    choose(page, "18 or older", 1)
    use(page, "Continue")

    arrive(page, "Make this window wider")
    use(page, "Continue")
    expect(page.get_by_text("Not everything is ready")).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("Ready", exact=True)).to_have_count(4, timeout=30_000)
    use(page, "Continue")

    arrive(page, "You have two tries")
    choose(page, "rules?", 1)
    use(page, "Continue")
    arrive(page, "one more try")
    choose(page, "rules?", 0)
    use(page, "Continue")
    arrive(page, "How old are you?")
    amend(study, consent={"contact": "office@example.org"})
    page.reload()
    arrive(page, "What changed")
    use(page, "I agree")
    write(page, "How old", "34")
    use(page, "Continue")

    arrive(page, "Game 1 of 1")
    use(page, "Start the game")
    press(page, *WINNING)
    page.wait_for_function("() => !document.getAnimations().length")
    use(page, "Continue")
    arrive(page, "About game 1")
    choose(page, "played that game before", 0)
    choose(page, "How much fun", 4)
    use(page, "Continue")
    expect(page.get_by_text("A few last questions")).to_be_visible()
    write(page, "How did it go?", " ")
    use(page, "Continue")
    arrive(page, "Please write something here.")
    write(page, "How did it go?", "Well")
    use(page, "Continue")

    expect(page.get_by_text("All done")).to_be_visible()
    use(page, "Yes, you may")
    arrive(page, "your records may be made public")
    participant = study.participants.get()
    expect(page.locator("#completion-code")).to_have_text(participant.completion_code)
    use(page, "Your consent and data")
    arrive(page, "Version 2")
    with page.expect_download() as started:
        use(page, "Download a copy")
    assert "office@example.org" in started.value.path().read_text()

    given = participant.answers.order_by("pk").values_list("value", flat=True)
    assert list(given) == ["Yes", "From a manual", "By playing it", 34, None, 4, None, "Well"]
