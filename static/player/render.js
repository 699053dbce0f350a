/** Draws frames on the canvas, with a whole number of device pixels to each cell. */

import { PALETTE, patternTiles } from "./colours.js";
import { BOARD_SIZE } from "./protocol.js";

/** @import { Frame } from "./protocol.js" */
/** @typedef {{x: number, y: number}} Cell */

const BLACK = 5;

export class Renderer {
  /** @type {Frame | null} */
  #frame = null;
  /** @type {Cell | null} */
  #aim = null;
  /** @type {HTMLCanvasElement | null} */
  #tiles = null;
  #patterns = false;
  #cell = 1;
  #canvas;
  #stage;
  #pen;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLElement} stage The room that the board may fill.
   */
  constructor(canvas, stage) {
    this.#canvas = canvas;
    this.#stage = stage;
    this.#pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    new ResizeObserver(() => this.#fit()).observe(stage);
    this.#followPixelDensity();
  }

  get patterns() {
    return this.#patterns;
  }

  set patterns(on) {
    this.#patterns = on;
    this.#draw();
  }

  /** @param {Cell | null} cell The cell that a click would hit, to be outlined. */
  aimAt(cell) {
    if (cell?.x === this.#aim?.x && cell?.y === this.#aim?.y) return;
    this.#aim = cell;
    this.#draw();
  }

  /**
   * @param {{clientX: number, clientY: number}} point
   * @returns {Cell | null}
   */
  cellAt({ clientX, clientY }) {
    const box = this.#canvas.getBoundingClientRect();
    const x = Math.floor(((clientX - box.left) / box.width) * BOARD_SIZE);
    const y = Math.floor(((clientY - box.top) / box.height) * BOARD_SIZE);
    return Math.min(x, y) >= 0 && Math.max(x, y) < BOARD_SIZE ? { x, y } : null;
  }

  /** @param {Frame} frame */
  show(frame) {
    this.#frame = frame;
    this.#draw();
  }

  /**
   * Show the first frame at once and the rest on time. A slow screen skips some, and keeps pace.
   * @param {Frame[]} frames
   * @param {number} fps
   */
  async play(frames, fps) {
    const began = performance.now();
    for (let shown = -1; shown < frames.length - 1; ) {
      if (shown >= 0) await new Promise(requestAnimationFrame);
      const due = Math.floor(((performance.now() - began) * fps) / 1000);
      const index = Math.min(due, frames.length - 1);
      if (index > shown) {
        shown = index;
        this.show(frames[index]);
      }
    }
  }

  /** Zooming, or moving to another screen, can change the density and nothing else. */
  #followPixelDensity() {
    this.#fit();
    const density = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    density.addEventListener("change", () => this.#followPixelDensity(), { once: true });
  }

  #fit() {
    const padding = 2 * parseFloat(getComputedStyle(this.#stage).paddingTop);
    const room = Math.min(this.#stage.clientWidth, this.#stage.clientHeight) - padding;
    this.#cell = Math.max(1, Math.floor((room * devicePixelRatio) / BOARD_SIZE));
    const side = this.#cell * BOARD_SIZE;
    this.#canvas.width = this.#canvas.height = side;
    this.#canvas.style.width = this.#canvas.style.height = `${side / devicePixelRatio}px`;
    this.#tiles = null;
    this.#draw();
  }

  #draw() {
    if (!this.#frame) return;
    const { width, height, cells } = this.#frame;
    const [pen, cell] = [this.#pen, this.#cell];
    if (this.#patterns) this.#tiles ??= patternTiles(cell);
    const tiles = this.#patterns ? this.#tiles : null;
    for (let y = 0; y < height; y++) {
      for (let x = 0, length = 1; x < width; x += length) {
        const raw = cells[y * width + x];
        const value = raw < PALETTE.length ? raw : BLACK;
        if (tiles) {
          pen.drawImage(tiles, value * cell, 0, cell, cell, x * cell, y * cell, cell, cell);
          continue;
        }
        for (length = 1; x + length < width && cells[y * width + x + length] === raw; ) length++;
        pen.fillStyle = PALETTE[value];
        pen.fillRect(x * cell, y * cell, length * cell, cell);
      }
    }
    if (this.#aim) this.#outline(this.#aim);
  }

  /** @param {Cell} aim In black and white, so that it shows on any colour. */
  #outline({ x, y }) {
    const [pen, cell] = [this.#pen, this.#cell];
    const line = Math.max(1, Math.round(cell / 8));
    pen.lineWidth = line;
    ["#FFFFFF", "#000000"].forEach((colour, ring) => {
      const out = (ring + 0.5) * line;
      pen.strokeStyle = colour;
      pen.strokeRect(x * cell - out, y * cell - out, cell + 2 * out, cell + 2 * out);
    });
  }
}
