/** Tests the device and keeps testing, so that what is put right shows at once. */

const RETRY_MS = 2000;
const PATIENCE_MS = 8000;

const form = /** @type {HTMLFormElement} */ (document.getElementById("device"));
const warning = /** @type {HTMLElement} */ (document.getElementById("not-ready"));
const wayOut = /** @type {HTMLElement} */ (document.getElementById("no-way"));

const isReady = () => !form.querySelector("[data-check]:not([data-state=passed])");

/**
 * @param {string} name
 * @param {boolean} passed
 * @param {string} [finding] What the server is told.
 */
function show(name, passed, finding = String(passed)) {
  const field = form.elements.namedItem(name);
  if (field instanceof HTMLInputElement) field.value = finding;
  const row = form.querySelector(`[data-check=${name}]`);
  const badge = row?.querySelector(".badge");
  const state = passed ? "passed" : "failed";
  if (!(row instanceof HTMLElement) || !badge || row.dataset.state === state) return;
  row.dataset.state = state;
  badge.className = passed ? "badge good" : "badge warn";
  badge.textContent = form.dataset[state] ?? "";
  wayOut.hidden = isReady();
  if (isReady()) warning.hidden = true;
}

function checkWidth() {
  show("width", innerWidth >= Number(form.dataset.minimumWidth), String(innerWidth));
}

/** The player's own socket, with no run. Its refusal proves that messages get through. */
function checkConnection() {
  const scheme = location.protocol === "https:" ? "wss" : "ws";
  const socket = new WebSocket(`${scheme}://${location.host}/ws/play/check/`);
  const timer = setTimeout(() => socket.close(), PATIENCE_MS);
  socket.onmessage = () => {
    socket.onclose = null;
    show("connection", true);
  };
  socket.onclose = () => {
    clearTimeout(timer);
    show("connection", false);
    setTimeout(checkConnection, RETRY_MS);
  };
}

const canDraw = Boolean(document.createElement("canvas").getContext("2d"));
const needed = ["WebSocket", "DecompressionStream", "HTMLDialogElement", "ResizeObserver"];
show("browser", canDraw && needed.every((name) => name in window));
show("keyboard", false);
checkWidth();
addEventListener("resize", checkWidth);
addEventListener("keydown", (event) => event.key.startsWith("Arrow") && show("keyboard", true));
form.addEventListener("submit", (event) => {
  if (isReady()) return;
  event.preventDefault(); // a new page would forget the key that was pressed
  warning.hidden = false;
});
checkConnection();
