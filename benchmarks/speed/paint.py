"""From a key press to the frame that shows its result, in Chromium."""

from statistics import median

from benchmarks.peers import PRACTICE_GAME
from benchmarks.speed.report import Figure, p95
from benchmarks.speed.seats import seats_at, version_of
from benchmarks.speed.server import serving
from studyplatform.engine.contract import CLICK
from tests.support.chromium import launch_chromium
from tests.support.player import open_run, press

ACTIONS = 150
# The board is drawn just as the phase becomes "showing". A message that is posted in the next
# animation frame arrives once that frame has been painted.
_STOPWATCH = """() => {
  window.waits = [];
  let pressedAt = null;
  addEventListener("keydown", (event) => (pressedAt = event.timeStamp), true);
  const painted = new MessageChannel();
  painted.port1.onmessage = ({ data }) => waits.push(performance.now() - data);
  const player = document.getElementById("player");
  new MutationObserver(() => {
    if (pressedAt === null || player.dataset.phase === "waiting") return;
    const since = pressedAt;
    pressedAt = null;
    requestAnimationFrame(() => painted.port2.postMessage(since));
  }).observe(player, { attributeFilter: ["data-phase"] });
}"""


def measure(scale):
    (seat,) = seats_at(version_of(PRACTICE_GAME), 1)
    actions = seat.script.first(round(ACTIONS * scale))
    with serving() as server, launch_chromium() as browser:
        page = open_run(browser.new_page(viewport={"width": 1366, "height": 768}), server, seat.run)
        page.wait_for_timeout(5000)  # the job worker is still starting
        page.evaluate(_STOPWATCH)
        for index, action in enumerate(actions):
            press(page, (CLICK, *action.data.values()) if action.id == CLICK else action.id)
            page.wait_for_timeout(150 + index % 17)  # at every point of the screen's cycle
        waits = page.evaluate("waits")
    assert len(waits) == sum(action.id != CLICK for action in actions)
    basis = f"p95 {p95(waits):.0f} ms, of {len(waits)} presses"
    yield Figure("Key press to paint in Chromium, median", f"{median(waits):.0f} ms", basis)
