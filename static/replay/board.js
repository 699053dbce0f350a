/** A pane's board: the frames of one action, drawn by the player's renderer, and its clicks. */

import { Renderer } from "../player/render.js";
import { part, svg } from "./parts.js";
import { TaskScreen } from "./task-screen.js";

/** @import { Frame } from "../player/protocol.js" */
/** @import { Log } from "./log.js" */

const CLICKS_IN_TRAIL = 5;

export class Board {
  /** @type {Frame[][]} What is on screen at each moment: a game's frame, or a task's two grids. */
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
    const stage = part(root, "stage");
    this.renderer =
      "task" in stage.dataset ? new TaskScreen(root) : new Renderer(part(root, "board"), stage);
  }

  /**
   * @param {Frame[]} stored
   * @param {boolean} onlyLast
   */
  load(stored, onlyLast) {
    const size = this.renderer instanceof TaskScreen ? 2 : 1;
    const frames = stored.flatMap((_, at) => (at % size ? [] : [stored.slice(at, at + size)]));
    this.frames = frames.slice(onlyLast ? -1 : 0);
  }

  /** @param {number} index */
  showFrame(index) {
    const { length } = this.frames;
    this.index = Math.max(0, Math.min(index, length - 1));
    const [first, second] = this.frames[this.index] ?? [];
    if (first && this.renderer instanceof TaskScreen) this.renderer.show(first, second);
    else if (first) this.renderer.show(first);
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
    if (this.renderer instanceof TaskScreen) return;
    const marks = [];
    const first = Math.max(log.spanOf(number).start + 1, number - CLICKS_IN_TRAIL);
    for (let each = first; each <= number; each++) {
      const cell = log.outline.clicks[each];
      if (!cell) continue;
      const centre = { cx: cell[0] + 0.5, cy: cell[1] + 0.5 };
      const opacity = 1 - (number - each) / (CLICKS_IN_TRAIL + 2);
      marks.push(svg("circle", { ...centre, r: 0.5, opacity, class: "dot" }));
      if (each < number) continue;
      for (const ring of ["halo", "ring"])
        marks.push(svg("circle", { ...centre, r: 2.2, class: ring }));
    }
    part(this.#root, "clicks").replaceChildren(...marks);
  }
}
