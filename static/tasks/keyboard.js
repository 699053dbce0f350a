/** The keys: a cursor on each grid, and a shortcut for each button. */

import { areaBetween, nearestIn } from "./grid.js";

/** @import { Cell } from "./grid.js" */
/** @import { Side, Tools } from "./tools.js" */

/** @type {Record<string, number[] | undefined>} */
const STEPS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const PRESSES = [" ", "Enter"];

/**
 * The arrows move, and Space is the mouse's button: held down, it drags.
 * @param {HTMLCanvasElement} canvas
 * @param {Side} side
 * @param {Tools} tools
 */
export function wireCursor(canvas, side, tools) {
  let cursor = { x: 0, y: 0 };
  /** @type {Cell | null} Where a selection by Shift and the arrows began. */
  let anchor = null;
  const here = () => {
    if (tools.aim?.side === side) cursor = tools.aim.cell;
    cursor = nearestIn(tools.gridOn(side), cursor);
    return cursor;
  };

  canvas.addEventListener(
    "focus",
    () => canvas.matches(":focus-visible") && tools.moveTo(side, here()),
  );
  canvas.addEventListener("blur", () => {
    if (tools.aim?.side !== side) return;
    here();
    tools.release();
    tools.moveTo(side, null);
  });
  canvas.addEventListener("keydown", (event) => {
    const step = STEPS[event.key];
    if (event.ctrlKey || event.metaKey) {
      if (letterOf(event) !== "a") return;
      tools.select(side);
    } else if (step && !event.altKey) {
      const from = here();
      anchor = event.shiftKey ? (tools.selection?.side === side && anchor) || from : null;
      cursor = nearestIn(tools.gridOn(side), { x: from.x + step[0], y: from.y + step[1] });
      if (anchor) tools.select(side, areaBetween(anchor, cursor));
      tools.moveTo(side, cursor);
    } else if (PRESSES.includes(event.key)) {
      if (!event.repeat) tools.press(side, here());
    } else return;
    event.preventDefault();
  });
  canvas.addEventListener("keyup", (event) => PRESSES.includes(event.key) && tools.release());
}

/**
 * A shortcut clicks the button that names it in `aria-keyshortcuts`, so the page is their one list.
 * @param {HTMLElement} root
 * @param {Tools} tools
 */
export function wireShortcuts(root, tools) {
  addEventListener("keydown", (event) => {
    if (event.altKey || document.querySelector("dialog[open]")) return;
    const withControl = event.ctrlKey || event.metaKey;
    if (event.target instanceof HTMLInputElement && event.target.type === "number") return;
    if (event.key === "Escape") return tools.cancel();
    if (["Delete", "Backspace"].includes(event.key)) return tools.paintSelection(0);
    const modifiers = withControl ? `Control+${event.shiftKey ? "Shift+" : ""}` : "";
    const button = root.querySelector(
      `[aria-keyshortcuts~="${CSS.escape(modifiers + letterOf(event))}" i]`,
    );
    if (!(button instanceof HTMLElement)) return;
    event.preventDefault();
    if (!event.repeat || button.hasAttribute("data-repeats")) button.click();
  });
}

/**
 * Digits go by their place, since some layouts shift them. So do the letters of other alphabets.
 * @param {KeyboardEvent} event
 */
function letterOf({ key, code }) {
  const byPlace =
    /^Digit(\d)$/.exec(code) ?? (/^[^\0-\x7f]$/.test(key) ? /^Key(\w)$/.exec(code) : null);
  return (byPlace?.[1] ?? key).toLowerCase();
}
