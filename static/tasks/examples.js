/** Draws the pairs of `tasks/examples.html`, as large as they can be with all of them in view. */

import { fromRows } from "./grid.js";
import { Picture, whenResized } from "./picture.js";

/** @import { Frame as Grid } from "../player/protocol.js" */
/** @typedef {{grids: Grid[], pictures: Picture[]}} Pair */

// What a pair takes besides its grids, in CSS pixels: see examples.css.
const BESIDE = 40;
const ABOVE = 26;
const LARGEST_CELL = 26;
const MOST_COLUMNS = 4;

export class Examples {
  /** @type {Pair[]} */
  #pairs;
  #list;
  #largestCell;

  /**
   * @param {HTMLElement} list With `--fits: 1` it has a height to fit. Otherwise it grows.
   * @param {number} largestCell
   */
  constructor(list, largestCell = LARGEST_CELL) {
    this.#list = list;
    this.#largestCell = largestCell;
    this.#pairs = [...list.children].map((item) => {
      const canvases = [...item.querySelectorAll("canvas")];
      const grids = canvases.map(gridOn);
      const pictures = canvases.map((canvas) => new Picture(canvas));
      pictures.forEach((picture, side) => picture.show(grids[side]));
      return { grids, pictures };
    });
    whenResized(list, () => this.#arrange());
  }

  /** @param {boolean} on */
  set patterns(on) {
    for (const picture of this.#pairs.flatMap((pair) => pair.pictures)) picture.patterns = on;
  }

  #arrange() {
    const fits = getComputedStyle(this.#list).getPropertyValue("--fits").trim() === "1";
    const choices = Array.from({ length: fits ? MOST_COLUMNS : 1 }, (_, index) => {
      return { columns: index + 1, cells: this.#cellsWith(index + 1, fits ? this.#list.clientHeight : Infinity) };
    });
    const best = choices.reduce((one, other) => (Math.min(...other.cells) > Math.min(...one.cells) ? other : one));
    this.#list.style.setProperty("--columns", String(best.columns));
    this.#pairs.forEach(({ grids, pictures }, index) => {
      const cell = best.cells[index];
      pictures.forEach((picture, side) => picture.fit(grids[side].width * cell, grids[side].height * cell));
    });
  }

  /**
   * Each pair's cell size. Both of its grids share it, so that a change of size is plain to see.
   * @param {number} columns
   * @param {number} height
   */
  #cellsWith(columns, height) {
    const across = this.#list.clientWidth / columns - BESIDE;
    const widest = this.#pairs.map(({ grids: [input, output] }) => across / (input.width + output.width));
    const tall = this.#pairs.map(({ grids }) => Math.max(...grids.map((grid) => grid.height)));
    for (let most = this.#largestCell; ; most -= 0.5) {
      const cells = widest.map((cell) => Math.min(cell, most));
      let needed = 0;
      for (let first = 0; first < cells.length; first += columns) {
        const row = cells.slice(first, first + columns).map((cell, at) => cell * tall[first + at]);
        needed += ABOVE + Math.max(...row);
      }
      if (needed <= height || most <= 2) return cells;
    }
  }
}

/** @param {HTMLCanvasElement} canvas */
function gridOn(canvas) {
  const rows = (canvas.dataset.rows ?? "").trim().split(" ");
  return fromRows(rows.map((row) => [...row].map(Number)));
}
