/** One run on the page. It shows the place that its deck gives it, and announces each `moved`. */

import { Board } from "./board.js";
import { Log } from "./log.js";
import { part } from "./parts.js";
import { Readout } from "./readout.js";
import { showReasoning } from "./reasoning.js";
import { Source } from "./source.js";
import { Timeline } from "./timeline.js";

/** @import { Place } from "./course.js" */

const LOOK_AHEAD = 60; // actions

export class Pane {
  number = 0;
  isWaiting = false;
  /** @type {Log | null} */
  #log = null;
  /** @type {Place | null} The latest that was asked for. */
  #wanted = null;
  /** @type {Promise<unknown>} */
  #loading = Promise.resolve();
  #source;
  #timeline;

  /**
   * @param {HTMLElement} root
   * @param {number} pieceSize
   */
  constructor(root, pieceSize) {
    this.root = root;
    this.readout = new Readout(root);
    this.board = new Board(root, () => this.#announce());
    this.#source = new Source(root.dataset.source ?? "", pieceSize);
    this.#timeline = new Timeline(part(root, "timeline"));
  }

  get log() {
    if (!this.#log) throw new Error("The run has not been loaded.");
    return this.#log;
  }

  /** Fetch the run's outline, or fetch it again. False if that failed, which the pane then says. */
  async load() {
    try {
      this.#log = new Log(await this.#source.outline());
    } catch (error) {
      this.readout.showTrouble(error);
      return false;
    }
    // Trouble with a board stays on show until that board has come.
    if (!this.#wanted || this.root.ariaBusy === "false") this.readout.showTrouble(null);
    this.readout.showLog(this.#log);
    this.#timeline.draw(this.#log);
    const isTyping = document.activeElement === part(this.root, "number");
    if (this.#wanted && !isTyping) this.readout.showPlace(this.#log, this.#wanted);
    return true;
  }

  /**
   * The words change at once, and the board as soon as its frames are here.
   * @param {Place} place
   * @param {number} animationMs The longest that the action's animation may take.
   * @param {AbortSignal} signal Stops the animation.
   * @returns {Promise<boolean>} False if the frames could not be fetched.
   */
  async show(place, animationMs, signal) {
    const isNewAction = place.number !== this.number;
    [this.#wanted, this.number, this.isWaiting] = [place, place.number, place.isWaiting];
    this.root.ariaBusy = "true";
    this.readout.showPlace(this.log, place);
    this.#announce();
    // One fetch at a time, and none for a place already left: a drag cannot flood the server.
    const loaded = this.#loading.then(() => place === this.#wanted && this.#loadFrames(place));
    this.#loading = loaded.catch(() => {});
    try {
      if ((await loaded) === false) return true;
    } catch (error) {
      this.readout.showTrouble(error);
      return false;
    }
    // The last frame of a completing action is already the next level.
    const last = Math.max(0, this.board.frames.length - (place.isWaiting ? 2 : 1));
    const ms = Math.min(animationMs, (last * 1000) / this.log.outline.fps);
    const isCurrent = place === this.#wanted;
    if (isCurrent) this.root.ariaBusy = "false";
    if (isCurrent) this.#source.prepare(Math.min(place.number + LOOK_AHEAD, this.log.last));
    if (ms && isNewAction && !signal.aborted) await this.board.animate(last, ms, signal);
    else this.board.showFrame(last);
    return true;
  }

  /** @param {Place} place */
  async #loadFrames({ number }) {
    const withFrames = this.log.lastWithFrames(number);
    const stored = withFrames === null ? null : await this.#source.action(withFrames);
    const isOwn = withFrames === number;
    this.board.load(stored?.frames ?? [], !isOwn);
    this.board.markClicks(this.log, number);
    this.readout.showInput(stored, isOwn ? null : withFrames);
    const reasoning = part(this.root, "reasoning");
    if (reasoning)
      showReasoning(reasoning, (isOwn ? stored : await this.#source.action(number))?.reasoning);
    this.readout.showTrouble(null);
    return true;
  }

  #announce() {
    this.root.dispatchEvent(new Event("moved", { bubbles: true }));
  }
}
