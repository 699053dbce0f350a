/** Draws the pairs of `tasks/examples.html`, as large as they can be with all of them in view. */

import { fromRows, isStrip } from "./grid.js";
import { Picture, whenResized } from "./picture.js";

/** @import { Frame as Grid } from "../player/protocol.js" */
/** @typedef {{columns: number, isStacked: boolean}} Layout Stacked, an output is under its input. */

// What a pair takes besides its grids, in CSS pixels: see examples.css.
const [TITLE, ARROW, GAP] = [26, 24, 12];
const NARROWEST = 165; // for its title
const LARGEST_CELL = 26;
const SHARE_OF_WINDOW = 0.78; // in a list that scrolls, a whole pair is still seen at once
// A pair is easier to read across, so it is stacked only for a clear gain.
const STACKED_WORTH = 0.85;
const LAYOUTS = [false, true].flatMap((isStacked) =>
  [1, 2, 3, 4].map((columns) => ({ columns, isStacked })),
);

export class Examples {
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
      for (const [side, picture] of pictures.entries()) picture.show(grids[side]);
      return { grids, pictures };
    });
    whenResized(list, () => this.#arrange());
  }

  /** @param {boolean} on */
  set patterns(on) {
    for (const picture of this.#pairs.flatMap((pair) => pair.pictures)) picture.patterns = on;
  }

  #arrange() {
    const list = this.#list;
    const height =
      getComputedStyle(list).getPropertyValue("--fits").trim() === "1"
        ? list.clientHeight
        : Infinity;
    const possible = LAYOUTS.filter(
      ({ columns }) => columns === 1 || list.clientWidth / columns >= NARROWEST,
    );
    const [best] = possible
      .map((layout) => {
        const cells = this.#cellsIn(layout, height);
        return {
          ...layout,
          cells,
          worth: Math.min(...cells) * (layout.isStacked ? STACKED_WORTH : 1),
        };
      })
      .filter(
        ({ isStacked }) =>
          !isStacked || height < Infinity || this.#pairs.some(({ grids }) => grids.some(isStrip)),
      )
      .sort((one, other) => other.worth - one.worth);
    list.style.setProperty("--columns", String(best.columns));
    list.classList.toggle("stacked", best.isStacked);
    this.#pairs.forEach(({ grids, pictures }, index) => {
      const cell = best.cells[index];
      for (const [side, picture] of pictures.entries()) {
        picture.fit(grids[side].width * cell, grids[side].height * cell);
      }
    });
  }

  /**
   * Each pair's cell size. Both of its grids share it, so that a change of size is plain to see.
   * @param {Layout} layout
   * @param {number} height
   */
  #cellsIn({ columns, isStacked }, height) {
    const across = this.#list.clientWidth / columns - GAP - (isStacked ? 0 : ARROW);
    const down =
      height < Infinity ? height : document.documentElement.clientHeight * SHARE_OF_WINDOW;
    const sizes = this.#pairs.map(({ grids: [one, other] }) => ({
      wide: isStacked ? Math.max(one.width, other.width) : one.width + other.width,
      tall: isStacked ? one.height + other.height : Math.max(one.height, other.height),
    }));
    const pixel = 1 / devicePixelRatio;
    for (let most = this.#largestCell; ; most -= pixel) {
      const cells = sizes.map(
        ({ wide, tall }) => Math.floor(Math.min(across / wide, down / tall, most) / pixel) * pixel,
      );
      let needed = 0;
      for (let first = 0; first < cells.length; first += columns) {
        const row = cells
          .slice(first, first + columns)
          .map((cell, at) => cell * sizes[first + at].tall);
        needed += TITLE + (isStacked ? ARROW : 0) + Math.max(...row);
      }
      if (needed <= height || most <= 1) return cells;
    }
  }
}

/** @param {HTMLCanvasElement} canvas */
function gridOn(canvas) {
  const rows = (canvas.dataset.rows ?? "").trim().split(" ");
  return fromRows(rows.map((row) => [...row].map(Number)));
}
