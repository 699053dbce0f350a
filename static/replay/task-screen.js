/** A task in a pane: its test input and output grid, over its examples. */

import { Examples } from "../tasks/examples.js";
import { Picture } from "../tasks/picture.js";
import { part } from "./parts.js";

/** @import { Frame } from "../player/protocol.js" */

export class TaskScreen {
  #pictures;
  #examples;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.#pictures = ["input", "board"].map((name) => Picture.filling(part(root, name)));
    this.#examples = new Examples(/** @type {HTMLElement} */ (root.querySelector(".examples")));
  }

  /** @param {boolean} on */
  set patterns(on) {
    for (const each of [...this.#pictures, this.#examples]) each.patterns = on;
  }

  /** @param {Frame[]} grids A test input and an output. */
  show(...grids) {
    for (const [side, grid] of grids.entries()) this.#pictures[side].show(grid);
  }
}
