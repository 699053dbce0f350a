/** Actions, counts and times in words. */

/** @import { Log } from "./log.js" */

// As the player's buttons name them, in the order of their ids.
const ACTIONS = [
  "↺ Reset",
  "↑ Up",
  "↓ Down",
  "← Left",
  "→ Right",
  "Use",
  "Click",
  "Undo",
  "Not recorded",
];
const EDITS = [
  "Resize",
  "Copy the input",
  "Stroke",
  "Fill",
  "Paste",
  "Clear",
  "Undo",
  "Redo",
  "Describe the rule",
  "Submit",
];
const FIRST_EDIT = 10;
const COUNTS = new Intl.NumberFormat("en");

/** @param {number} number */
export function count(number) {
  return COUNTS.format(number);
}

/**
 * @param {Log} log
 * @param {number} number
 */
export function actionName({ outline }, number) {
  if (number === 0) return "Opening board";
  const [id, cell] = [outline.actions[number], outline.clicks[number]];
  const isRight = outline.trials?.[number];
  if (isRight !== undefined) return isRight ? "Submit: right" : "Submit: wrong";
  return cell
    ? `Click ${cell[0]}, ${cell[1]}`
    : (ACTIONS[id] ?? EDITS[id - FIRST_EDIT] ?? `Action id ${id}`);
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return "–";
  if (ms < 59_950) return `${(ms / 1000).toFixed(ms < 995 ? 2 : 1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${count(Math.floor(seconds / 60))} min ${seconds % 60} s`;
}
