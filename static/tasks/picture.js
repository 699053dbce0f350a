/** Draws one grid on a canvas, with a whole number of device pixels to each cell. */

import { patternTiles } from "../player/colours.js";
import { TASK_COLOURS } from "./colours.js";

/** @import { Frame as Grid } from "../player/protocol.js" */
/** @import { Area, Cell } from "./grid.js" */

const LARGEST_CELL = 52; // CSS pixels
const LINES_FROM = 4; // a smaller cell would be mostly line
const FAINT_LINES_BELOW = 9;

export class Picture {
  /** @type {Grid | null} */
  #grid = null;
  /** @type {Area[]} */
  #outlines = [];
  #patterns = false;
  #room = { width: 0, height: 0 };

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /** @param {HTMLCanvasElement} canvas It is to fill its parent, whose size must not follow it. */
  static filling(canvas) {
    const picture = new Picture(canvas);
    const parent = /** @type {HTMLElement} */ (canvas.parentElement);
    whenResized(parent, () => picture.fit(parent.clientWidth, parent.clientHeight));
    return picture;
  }

  /** @param {boolean} on */
  set patterns(on) {
    this.#patterns = on;
    this.#draw();
  }

  /**
   * @param {number} width The room that it may take, in CSS pixels.
   * @param {number} height
   */
  fit(width, height) {
    this.#room = { width, height };
    this.#draw();
  }

  /**
   * @param {Grid} grid
   * @param {Area[]} outlines
   */
  show(grid, outlines = []) {
    [this.#grid, this.#outlines] = [grid, outlines];
    this.#draw();
  }

  /**
   * @param {{clientX: number, clientY: number}} point
   * @returns {Cell} Which may lie outside the grid.
   */
  cellAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return {
      x: Math.floor(((clientX - box.left) / box.width) * (this.#grid?.width ?? 0)),
      y: Math.floor(((clientY - box.top) / box.height) * (this.#grid?.height ?? 0)),
    };
  }

  #draw() {
    if (!this.#grid) return;
    const { canvas } = this;
    const { width, height, cells } = this.#grid;
    const room = Math.min(this.#room.width / width, this.#room.height / height, LARGEST_CELL);
    const cell = Math.max(1, Math.floor(room * devicePixelRatio + 0.001)); // thirds do not add up
    const line =
      room < LINES_FROM
        ? 0
        : Math.max(1, Math.floor(devicePixelRatio * (room < FAINT_LINES_BELOW ? 0.5 : 1)));
    if (canvas.width !== width * cell || canvas.height !== height * cell) {
      Object.assign(canvas, { width: width * cell, height: height * cell });
    }
    canvas.style.width = `${canvas.width / devicePixelRatio}px`;
    canvas.style.height = `${canvas.height / devicePixelRatio}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const tiles = this.#patterns ? patternTiles(cell, TASK_COLOURS) : null;
    cells.forEach((colour, index) => {
      const [left, top] = [(index % width) * cell, Math.floor(index / width) * cell];
      pen.fillStyle = TASK_COLOURS.palette[colour];
      if (tiles) pen.drawImage(tiles, colour * cell, 0, cell, cell, left, top, cell, cell);
      else pen.fillRect(left, top, cell, cell);
    });
    pen.fillStyle = room < FAINT_LINES_BELOW ? "#55555560" : "#555555";
    for (let x = 1; x < width; x++) pen.fillRect(x * cell, 0, line, canvas.height);
    for (let y = 1; y < height; y++) pen.fillRect(0, y * cell, canvas.width, line);
    for (const area of this.#outlines) outline(pen, area, cell);
  }
}

/**
 * Zooming, or moving to another screen, can change the pixels and leave the size.
 * @param {HTMLElement} element
 * @param {() => void} onResized
 */
export function whenResized(element, onResized) {
  // In the next frame, since what follows may change the element's own height.
  new ResizeObserver(() => requestAnimationFrame(onResized)).observe(element);
  addEventListener("resize", onResized);
  onResized();
}

/**
 * In white and black, so that it shows on any colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {Area} area
 * @param {number} cell
 */
function outline(pen, { x, y, width, height }, cell) {
  const line = Math.max(1, Math.round(Math.min(cell / 8, 2 * devicePixelRatio)));
  pen.lineWidth = line;
  ["#FFFFFF", "#000000"].forEach((colour, ring) => {
    const inset = (ring + 0.5) * line;
    pen.strokeStyle = colour;
    pen.strokeRect(
      x * cell + inset,
      y * cell + inset,
      width * cell - 2 * inset,
      height * cell - 2 * inset,
    );
  });
}
