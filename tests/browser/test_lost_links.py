"""Real pages behind a stretch of network that stalls or breaks."""

import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone
from playwright.sync_api import expect

from studyplatform.payments.earnings import earners_in
from studyplatform.play.models import Run
from studyplatform.play.services.erasure import erase_runs
from studyplatform.results.services import store_baselines
from tests.support import factories, tasks
from tests.support.games import LEFT, RIGHT, WINNING
from tests.support.installation import eventually
from tests.support.player import moment, open_run, press, settle
from tests.support.relay import relay_to
from tests.support.sockets import logged
from tests.support.task_editor import Editor, edits

pytestmark = pytest.mark.browser
# A cut can leave the board in view for this long with the clock stopped.
# See docs/how-to/operators/faults.md.
SECONDS_A_CUT = 1.25
PATIENT = {"timeout": 60_000}


@pytest.fixture
def relay(server):
    with relay_to(server.url) as relay:
        yield relay


def new_run():
    return factories.run(factories.participant(factories.study()))


def expect_cover(page, covered="#board"):
    expect(moment(page, "lost")).to_be_visible(**PATIENT)
    expect(page.locator(covered)).to_have_css("opacity", "0")


def outlast_the_deadline(run):
    """Bring the deadline to just after the cut, and wait until the server has seen it pass."""
    deadline = timezone.now() + timedelta(seconds=2)
    Run.objects.filter(pk=run.pk).update(deadline=deadline)
    eventually(lambda: timezone.now() > deadline + timedelta(seconds=2))
    run.refresh_from_db()
    assert run.end_reason == ""
    # Now that the point is made, a busy machine must not run out of time.
    Run.objects.filter(pk=run.pk).update(deadline=F("deadline") + timedelta(minutes=1))


def paused(run):
    return sum((pause.length for pause in run.pauses.all()), timedelta())


@pytest.mark.parametrize(
    ("fault", "way_back"),
    [("stall", "same tab"), ("cut", "same tab"), ("cut", "reload"), ("stall", "new tab")],
)
def test_the_clock_stops_with_the_link_and_play_resumes(relay, new_page, fault, way_back):
    run = new_run()
    page = open_run(new_page(), relay, run)
    press(page, RIGHT)
    getattr(relay, fault)()
    cut_at, address = timezone.now(), page.url
    expect_cover(page)
    shown = page.inner_text("#time-left")
    outlast_the_deadline(run)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#dropped")).to_be_visible()
    assert page.inner_text("#time-left") == shown

    if way_back == "new tab":
        context = page.context
        page.close()
        page = context.new_page()
    mended_at = timezone.now()
    relay.mend()
    if way_back != "same tab":
        page.goto(address)
    settle(page)
    expect(page.locator("#dropped")).to_be_hidden()
    press(page, RIGHT)
    expect(page.locator("#board")).to_have_css("opacity", "1")
    assert logged(run) == [RIGHT, RIGHT]
    assert paused(run) > mended_at - cut_at - timedelta(seconds=SECONDS_A_CUT)


@pytest.mark.parametrize("way_back", ["same tab", "new tab"])
@pytest.mark.parametrize("lost", ["the edits", "their answers"])
def test_an_answer_submitted_in_a_cut_is_stored_once(relay, new_page, lost, way_back):
    run = tasks.task_run(factories.task_version())
    page = new_page()
    editor = Editor(page, relay, run)
    relay.stall() if lost == "the edits" else relay.lose_answers()
    page.evaluate("""() => {
        document.querySelector("[data-edit=copy_input]").click();
        document.querySelector("#submit").click();
    }""")
    expect_cover(page, "#work")
    outlast_the_deadline(run)
    relay.cut()
    if way_back == "new tab":
        address, context = page.url, page.context
        page.close()
        editor.page = page = context.new_page()
    relay.mend()
    if way_back == "new tab":
        page.goto(address)
    expect(editor.notice("wrong")).to_be_visible(**PATIENT)
    editor.settle()
    assert edits(run) == ["copy_input", "submit"]
    assert page.evaluate("localStorage.length") == 0


def test_a_covered_editor_takes_nothing_but_the_stroke_in_hand(relay, new_page):
    run = tasks.task_run(factories.task_version())
    page = new_page()
    editor = Editor(page, relay, run)
    editor.press("3")
    page.mouse.move(*editor.point(0, 0))
    page.mouse.down()
    relay.stall()
    expect_cover(page, "#work")
    outlast_the_deadline(run)
    page.mouse.up()
    editor.drag((2, 2))
    editor.press("i", "Control+Enter")
    relay.mend()
    editor.settle()
    assert (edits(run), editor.grid()) == (["stroke"], [[3, 0, 0], [0, 0, 0], [0, 0, 0]])


def test_neither_a_print_preview_nor_a_replaced_tab_shows_what_to_think_about(server, new_page):
    game, task = new_run(), tasks.task_run(factories.task_version())
    pages = [open_run(new_page(), server, game), Editor(new_page(), server, task).page]
    for page in pages:
        shown = page.locator("#board, #work")
        page.emulate_media(media="print")
        expect(shown).to_be_hidden()
        page.emulate_media(media="screen")
        expect(shown).to_be_visible()
        page.context.new_page().goto(page.url)
        expect(moment(page, "taken_over")).to_be_visible(**PATIENT)
        expect(shown).to_be_hidden()


def test_the_time_for_which_a_page_was_frozen_is_not_thinking(server, new_page):
    run = new_run()
    page = open_run(new_page(), server, run)
    page.evaluate("() => { for (const end = Date.now() + 4000; Date.now() < end; ); }")
    press(page, RIGHT)
    since_opening = page.evaluate("performance.now()")
    assert run.actions.get(number=1).think_ms <= since_opening - 3000
    assert paused(run) > timedelta(seconds=4 - SECONDS_A_CUT - 0.1)


def test_the_pulse_goes_on_where_the_page_s_timers_are_held_back(server, new_page):
    run, page = new_run(), new_page()
    page.add_init_script("window.setInterval = () => 0")  # as in a tab that is long hidden
    open_run(page, server, run)
    later = timezone.now() + timedelta(seconds=1)
    eventually(lambda: run.study.runs.filter(connected_at__gt=later).exists())


@pytest.mark.skipif(connection.vendor != "sqlite", reason="one write lock makes the outage")
def test_an_outage_covers_the_board_of_a_player_who_is_only_thinking(server, new_page):
    run = new_run()
    page = open_run(new_page(), server, run)
    with transaction.atomic():
        run.save(update_fields=["seed"])
        expect_cover(page)
    press(page, RIGHT)
    eventually(run.pauses.filter(cause="outage").exists)


def test_edits_that_came_too_late_are_not_said_to_be_saved(relay, new_page):
    run = tasks.task_run(factories.task_version())
    page = new_page()
    editor = Editor(page, relay, run)
    relay.stall()
    editor.press("i")
    Run.objects.filter(pk=run.pk).update(ended_at=timezone.now(), end_reason="time_limit")
    relay.cut()
    relay.mend()
    expect(page.get_by_text("they do not count")).to_be_visible(**PATIENT)
    expect(page.get_by_text("Your work is saved")).to_be_hidden()


def test_after_an_erasure_an_open_tab_does_not_say_that_anything_is_saved(server, new_page):
    game, task = new_run(), tasks.task_run(factories.task_version())
    pages = [open_run(new_page(), server, game), Editor(new_page(), server, task).page]
    for run, page in zip((game, task), pages, strict=True):
        erase_runs(run.participant)
        expect(moment(page, "over")).to_be_visible(**PATIENT)
        assert "saved" not in page.inner_text("body")


class Person:
    """Thinks only while there is something to look at, and acts at set moments of that time."""

    THINKS_SECONDS = 1.5
    _WATCH = """() => {
        window.inView = 0;
        let last = performance.now();
        setInterval(() => {
            const [now, work] = [performance.now(), document.querySelector("#board, #work")];
            const style = work && getComputedStyle(work);
            const hasBegun = !document.querySelector("[data-phase=connecting]");
            if (style?.opacity === "1" && hasBegun) inView += (now - last) / 1000;
            last = now;
        }, 10);
    }"""

    def __init__(self, page):
        self.page = page
        self.next_at = 0
        page.context.add_init_script(f"({self._WATCH})()")

    def think(self):
        self.next_at += self.THINKS_SECONDS
        self.page.wait_for_function("at => inView >= at", arg=self.next_at, polling=20)

    def change_tab(self):
        self.next_at -= self.page.evaluate("inView")
        address, context = self.page.url, self.page.context
        self.page.close()
        self.page = context.new_page()
        return address

    def go_on_until(self, selector):
        while not self.page.locator(selector).count():
            onward = self.page.locator("main :is(.primary:not(#submit), button[value=no]):visible")
            with self.page.expect_navigation():
                onward.first.click()
        self.next_at = 0


@contextmanager
def broken(relay, person, fault):
    """What is done inside is done just as the link fails. It is mended five seconds later."""
    if fault == "lost answers":
        relay.lose_answers()
    elif fault:
        relay.stall()
    before = person.page.evaluate("inView")
    yield
    if not fault:
        return
    if fault == "cut":
        relay.cut()
    time.sleep(5)
    # Until the cover came, they were waiting on this move, and not thinking about the next.
    person.next_at += min(person.page.evaluate("inView") - before, SECONDS_A_CUT)
    if fault != "stall":
        relay.cut()
    address = person.change_tab() if fault == "new tab" else None
    relay.mend()
    if address:
        person.page.goto(address)


def take_part(page, relay, study, faults):
    run, person = factories.run(factories.participant(study)), Person(page)
    open_run(page, relay, run)
    for number, action in enumerate([LEFT, *WINNING]):
        person.think()
        settle(person.page)
        with broken(relay, person, faults.get(number, "")):
            if faults.get(number) != "new tab":
                person.page.keyboard.press({LEFT: "ArrowLeft", RIGHT: "ArrowRight"}[action])
        if faults.get(number) == "new tab":
            press(person.page, action)
    expect(moment(person.page, "won")).to_be_visible(**PATIENT)

    person.go_on_until("#editor")
    for step in ("Copy to output", "Submit"):
        person.think()
        with broken(relay, person, faults.get(step, "")):
            person.page.get_by_role("button", name=step, exact=True).dispatch_event("click")
    expect(moment(person.page, "won")).to_be_visible(**PATIENT)
    person.go_on_until(".ticket")


@pytest.mark.slow
def test_a_study_over_a_link_that_keeps_failing_gives_the_same_figures(relay, new_page):
    grid = ((1, 2), (3, 4))
    task = factories.Task((factories.task().train[0],), (factories.Pair(grid, grid),))
    game, task_set = factories.game_version(), factories.task_set(task)
    # By the action, from 0. The game's cuts alone last for longer than its time limit.
    faults = {1: "stall", 3: "lost answers", 5: "cut", 6: "new tab", 9: "stall", "Submit": "cut"}
    cuts_by_level = [2, 2, 1, 1]

    def figures(faults):
        study = factories.task_study(
            task_set,
            game,
            games={"hard_minutes": 0.4},
            pay={"base": "2", "per_level": "0.1", "per_game": "0.5", "per_task": "0.25"},
        )
        take_part(new_page(), relay, study, faults)
        store_baselines(study)
        baselines = list(study.baseline_tables.get().baselines.all())
        runs = study.runs.order_by("pk")
        (earner,) = earners_in(study).values()
        exact = {
            "baselines": [(each.level, *each.finishers.values()) for each in baselines],
            "runs": [(run.end_reason, run.verdict, logged(run)) for run in runs],
            "pay": earner.earned["USD"].total,
        }
        return exact, [level.seconds for run in runs for level in run.levels.all()]

    (clean, clean_seconds), (cut, cut_seconds) = figures({}), figures(faults)
    print(f"Seconds by level: {clean_seconds} on a clean link, {cut_seconds} on a failing one")
    assert cut == clean
    assert (clean["baselines"], str(clean["pay"])) == ([(1, 4), (2, 3), (3, 3)], "3.05")
    for with_cuts, without, cuts in zip(cut_seconds, clean_seconds, cuts_by_level, strict=True):
        assert with_cuts == pytest.approx(without, abs=cuts * SECONDS_A_CUT)
