/** A pane's board: the frames of one action, drawn by the player's renderer, and its clicks. */

import { Renderer } from "../player/render.js";
import { part, svg } from "./parts.js";

/** @import { Frame } from "../player/protocol.js" */
/** @import { Log } from "./log.js" */

const CLICKS_IN_TRAIL = 5;

export class Board {
  /** @type {Frame[]} */
  frames = [];
  index = 0;
  #root;
  #onFrame;

  /**
   * @param {HTMLElement} root
   * @param {() => void} onFrame
   */
  constructor(root, onFrame) {
    this.#root = root;
    this.#onFrame = onFrame;
    this.renderer = new Renderer(part(root, "board"), part(root, "stage"));
  }

  /** @param {number} index */
  showFrame(index) {
    const { length } = this.frames;
    this.index = Math.max(0, Math.min(index, length - 1));
    if (length) this.renderer.show(this.frames[this.index]);
    part(this.#root, "board").classList.toggle("blank", !length);
    Object.assign(part(this.#root, "cover"), { hidden: length > 0, textContent: "No frame" });
    const slider = { max: Math.max(1, length), value: this.index + 1, disabled: length < 2 };
    Object.assign(part(this.#root, "frame"), slider);
    const label = length ? `Frame ${this.index + 1} of ${length}` : "No frame";
    part(this.#root, "frame-label").textContent = label;
    this.#onFrame();
  }

  /**
   * Unlike the player's animation, this can be stopped on any frame.
   * @param {number} last The frame to end on.
   * @param {number} ms
   * @param {AbortSignal} signal
   */
  async animate(last, ms, signal) {
    const began = performance.now();
    for (this.showFrame(0); this.index < last; ) {
      await new Promise(requestAnimationFrame);
      if (signal.aborted) return;
      const due = Math.min(last, Math.floor(((performance.now() - began) / ms) * last));
      if (due > this.index) this.showFrame(due);
    }
  }

  /**
   * A ring on this action's click, and fading dots on the clicks just before it in the level.
   * They lie over the canvas, which holds the stored frame and nothing else.
   * @param {Log} log
   * @param {number} number
   */
  markClicks(log, number) {
    const marks = [];
    const first = Math.max(log.spanOf(number).start + 1, number - CLICKS_IN_TRAIL);
    for (let each = first; each <= number; each++) {
      const cell = log.outline.clicks[each];
      if (!cell) continue;
      const centre = { cx: cell[0] + 0.5, cy: cell[1] + 0.5 };
      const opacity = 1 - (number - each) / (CLICKS_IN_TRAIL + 2);
      marks.push(svg("circle", { ...centre, r: 0.5, opacity, class: "dot" }));
      if (each < number) continue;
      for (const ring of ["halo", "ring"]) marks.push(svg("circle", { ...centre, r: 2.2, class: ring }));
    }
    part(this.#root, "clicks").replaceChildren(...marks);
  }
}
