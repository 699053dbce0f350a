/** The output grid as it will be once the server has taken every edit that is on its way. */

import { areSame, blank, changed } from "./grid.js";

/** @import { Frame as Grid, TaskStatus } from "../player/protocol.js" */
/** @import { Edit } from "./grid.js" */

export class Draft {
  input = blank(1, 1);
  output = blank(1, 1);
  /** @type {(Grid | null)[]} Null for a grid from before a reload, which only the server has. */
  #past = [];
  /** @type {(Grid | null)[]} */
  #future = [];
  #isKnown = true;

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /**
   * @param {Edit} edit
   * @returns {boolean} False if it would change nothing, and so is no action.
   */
  apply(edit) {
    if (edit.tool === "undo") return this.#travel(this.#past, this.#future);
    if (edit.tool === "redo") return this.#travel(this.#future, this.#past);
    const next = changed(this.output, edit, this.input);
    if (this.#isKnown && areSame(next, this.output)) return false;
    this.#past.push(this.#isKnown ? this.output : null);
    this.#future = [];
    this.output = next;
    return true;
  }

  /**
   * Take the server's word, when nothing is on its way.
   * @param {Grid[]} frames
   * @param {TaskStatus} status
   */
  adopt(frames, { undo, redo }) {
    [this.input, this.output] = frames.slice(-2);
    this.#isKnown = true;
    if (this.#past.length === undo && this.#future.length === redo) return;
    [this.#past, this.#future] = [Array(undo).fill(null), Array(redo).fill(null)];
  }

  /** What was foreseen may not have happened. */
  forgetHistory() {
    this.#past = [];
    this.#future = [];
  }

  /**
   * @param {(Grid | null)[]} source
   * @param {(Grid | null)[]} destination
   */
  #travel(source, destination) {
    const grid = source.pop();
    if (grid === undefined) return false;
    destination.push(this.#isKnown ? this.output : null);
    this.#isKnown = grid !== null;
    this.output = grid ?? this.output;
    return true;
  }
}
