/** Buttons, sliders and keys. */

import { element } from "../player/hud.js";
import { part } from "./parts.js";

/** @import { Pace } from "./deck.js" */
/** @import { Pane } from "./pane.js" */
/** @import { Viewer } from "./viewer.js" */

const REAL_PACES = new Map([
  ["real", Infinity],
  ["trimmed", 2000],
]);
const UNTIMED_BEAT_MS = 500;

/** @type {Record<string, string>} */
const KEYS = {
  " ": "play",
  ArrowLeft: "back",
  ArrowRight: "forward",
  "Shift+ArrowLeft": "backTen",
  "Shift+ArrowRight": "forwardTen",
  ",": "previousFrame",
  ".": "nextFrame",
  "[": "previousLevel",
  "]": "nextLevel",
  m: "nextMark",
  "Shift+m": "previousMark",
  Home: "start",
  End: "end",
  "-": "slower",
  "+": "faster",
  "=": "faster",
  p: "patterns",
  c: "copy",
  s: "inStep",
  x: "otherPane",
};

const speed = /** @type {HTMLSelectElement} */ (element("speed"));

/** @returns {Pace} */
export function chosenPace() {
  const longestWaitMs = REAL_PACES.get(speed.value) ?? null;
  return { longestWaitMs, beatMs: longestWaitMs ? UNTIMED_BEAT_MS : 1000 / Number(speed.value) };
}

/**
 * @param {Viewer} viewer
 * @param {Pane} pane
 * @returns {Record<string, () => unknown>}
 */
function commands(viewer, pane) {
  const [deck, { marks }] = [viewer.deckOf(pane), pane.log];
  /** @param {{at: number} | undefined} mark */
  const goToMark = (mark) => mark && viewer.goTo(pane, mark.at);
  /** @param {number} by */
  const changeSpeed = (by) => {
    speed.selectedIndex = Math.max(0, Math.min(speed.selectedIndex + by, speed.length - 1));
  };
  return {
    play: () => (deck.isPlaying ? deck.pause() : deck.play()),
    back: () => deck.seek(deck.step - 1),
    forward: () => deck.forward(),
    backTen: () => deck.seek(deck.step - 10),
    forwardTen: () => deck.seek(deck.step + 10),
    previousFrame: () => viewer.goToFrame(pane, pane.board.index - 1),
    nextFrame: () => viewer.goToFrame(pane, pane.board.index + 1),
    previousLevel: () => deck.seek(deck.course.nextStart(deck.step, -1)),
    nextLevel: () => deck.seek(deck.course.nextStart(deck.step, 1)),
    previousMark: () => goToMark(marks.findLast(({ at }) => at < pane.number) ?? marks.at(-1)),
    nextMark: () => goToMark(marks.find(({ at }) => at > pane.number) ?? marks[0]),
    start: () => deck.seek(0),
    end: () => deck.seek(deck.course.last),
    slower: () => changeSpeed(-1),
    faster: () => changeSpeed(1),
    patterns: () => element("patterns").click(),
    copy: () => element("copy").click(),
    inStep: () => document.getElementById("in-step")?.click(),
    otherPane: () => viewer.activate(viewer.panes.find((each) => each !== pane) ?? pane),
  };
}

/** @param {Viewer} viewer */
export function wireControls(viewer) {
  for (const pane of viewer.panes) wirePane(viewer, pane);
  wireToolbar(viewer);
  addEventListener("keydown", (event) => {
    if (belongsToThePage(event)) return;
    const command = KEYS[nameOf(event)];
    if (command) commands(viewer, viewer.active)[command]();
    else if (/^[1-9]$/.test(event.key)) viewer.goToLevel(viewer.active, Number(event.key));
    else return;
    event.preventDefault();
  });
  releaseFocusAfterPointing();
}

/** After a use of the mouse the keys should steer again. Keyboard users keep their place. */
function releaseFocusAfterPointing() {
  let isPointing = false;
  addEventListener("pointerdown", () => (isPointing = true));
  addEventListener("keydown", () => (isPointing = false), { capture: true });
  for (const [type, controls] of [
    ["click", "button, summary"],
    ["change", "select, [type=checkbox]"],
  ]) {
    element("viewer").addEventListener(type, () => {
      const focused = document.activeElement;
      if (isPointing && focused instanceof HTMLElement && focused.matches(controls)) focused.blur();
    });
  }
}

/**
 * @param {Viewer} viewer
 * @param {Pane} pane
 */
function wirePane(viewer, pane) {
  const { root } = pane;
  /** @type {(name: string, type: string, act: (value: number) => unknown) => void} */
  const onValue = (name, type, act) => {
    /** @type {HTMLInputElement} */
    const input = part(root, name);
    input.addEventListener(type, () => act(Math.round(input.valueAsNumber)));
  };
  onValue("scrubber", "input", (number) => viewer.goTo(pane, number));
  onValue("number", "change", (number) =>
    viewer.goTo(pane, Number.isNaN(number) ? pane.number : number),
  );
  onValue("frame", "input", (frame) => viewer.goToFrame(pane, frame - 1));
  part(root, "number").addEventListener("focus", () => viewer.deckOf(pane).pause());
  part(root, "retry").onclick = () => viewer.deckOf(pane).seek(viewer.deckOf(pane).step);
  for (const type of ["pointerdown", "focusin"])
    root.addEventListener(type, () => viewer.activate(pane));
  root.addEventListener("click", ({ target }) => {
    const control = /** @type {Element} */ (target).closest(
      "[data-do], [data-level], [data-action]",
    );
    const {
      do: command,
      level,
      action,
    } = /** @type {HTMLElement | null} */ (control)?.dataset ?? {};
    if (command) commands(viewer, pane)[command]();
    else if (level) viewer.goToLevel(pane, Number(level));
    else if (action) viewer.goTo(pane, Number(action));
  });
}

/** @param {Viewer} viewer */
function wireToolbar(viewer) {
  const patterns = /** @type {HTMLInputElement} */ (element("patterns"));
  const applyPatterns = () => {
    for (const { board } of viewer.panes) board.renderer.patterns = patterns.checked;
  };
  // Not the player's cookie: a participant may use this browser next, and their choice is data.
  patterns.checked = localStorage.getItem("replay-patterns") === "true";
  applyPatterns();
  patterns.addEventListener("change", () => {
    applyPatterns();
    localStorage.setItem("replay-patterns", String(patterns.checked));
  });
  const inStep = document.getElementById("in-step");
  if (!(inStep instanceof HTMLInputElement)) return;
  inStep.checked = viewer.inStep;
  inStep.addEventListener("change", () => (viewer.inStep = inStep.checked));
}

/** @param {KeyboardEvent} event Shift counts only where it does not make the character. */
function nameOf({ key, shiftKey }) {
  const isLetter = /^[a-z]$/i.test(key);
  const shift = shiftKey && (isLetter || key.length > 1) ? "Shift+" : "";
  return shift + (isLetter ? key.toLowerCase() : key);
}

/** @param {KeyboardEvent} event Whether the browser, or the focused control, has its own use for it. */
function belongsToThePage(event) {
  const { key, target } = event;
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  // Many keyboards need AltGr or Option for a bracket.
  if (isChord && (event.metaKey || !"[]".includes(key))) return true;
  if (!(target instanceof Element)) return false;
  if (target.matches("textarea, select, input:not([type=range], [type=checkbox])")) return true;
  if (key === " ") return target.matches("button, summary, [type=checkbox]");
  return key.length > 1 && target.matches("[data-part=frame]");
}
