/** Keeps a lab computer's page true to its seat: covered in a pause, and gone after a handover. */

const INTERVAL_MS = 2000;

const watch = /** @type {HTMLElement} */ (document.getElementById("seat-watch")).dataset;
const cover = /** @type {HTMLDialogElement | null} */ (document.getElementById("seat-paused"));
// The game covers its own board and shows its own ending. Leaving is possible even in a pause.
const isPlaying = Boolean(document.getElementById("player"));
const isLeaving = cover?.querySelector("a")?.pathname === location.pathname;
let isSending = false;

/** @param {boolean} paused */
function showPause(paused) {
  if (!cover || isPlaying || isLeaving || cover.open === paused) return;
  if (paused) cover.showModal();
  else cover.close();
}

/** @param {string} address It takes this page's place in the history too. */
function leaveFor(address) {
  document.body.hidden = true;
  location.replace(address);
}

async function check() {
  try {
    const signal = AbortSignal.timeout(5 * INTERVAL_MS);
    const seat = await (await fetch(watch.ask ?? "", { signal })).json();
    if (isSending) return; // the change is this page's own doing, and its answer is on the way
    if (seat.state !== watch.state) leaveFor(watch.else ?? "");
    else if (seat.finished && watch.ending && !isPlaying) leaveFor(watch.ending);
    else showPause(seat.paused);
  } catch {
    // The server is away. The next round will find it.
  }
}

async function keepChecking() {
  await check();
  setTimeout(keepChecking, INTERVAL_MS);
}

addEventListener("submit", (event) => {
  isSending = !event.defaultPrevented;
  setTimeout(() => (isSending = false), 5 * INTERVAL_MS);
});
document.addEventListener("visibilitychange", () => watch.ask && !document.hidden && check());
// A page in the history cache may be shown next to someone else, so it is put away blank.
addEventListener("pagehide", () => (document.body.hidden = true));
addEventListener("pageshow", (event) => event.persisted && location.reload());
cover?.addEventListener("cancel", (event) => event.preventDefault());

showPause("paused" in watch);
if (watch.staysSeconds) setTimeout(() => leaveFor(watch.else ?? ""), 1000 * +watch.staysSeconds);
if (watch.ask) setTimeout(keepChecking, INTERVAL_MS);
