/** Moves one pane, or two in step: seeks, steps and plays. */

import { Course } from "./course.js";

/** @import { Pane } from "./pane.js" */
/** @typedef {{beatMs: number, longestWaitMs: number | null}} Pace Without a longest wait it is even. */

const LIVE_CHECK_MS = 250;

export class Deck {
  step = 0;
  isPlaying = false;
  /** Each move calls off the one before it. */
  #move = new AbortController();
  #panes;
  #pace;

  /**
   * @param {Pane[]} panes
   * @param {() => Pace} pace
   */
  constructor(panes, pace) {
    this.#panes = panes;
    this.#pace = pace;
    this.course = this.refit();
  }

  /**
   * Lay the course again, around where the panes are. A live run's grows.
   * @returns {Course}
   */
  refit() {
    const course = new Course(this.#panes.map((pane) => pane.log));
    this.course = course;
    this.step = Math.max(...this.#panes.map((pane, run) => course.stepOf(run, pane.number)));
    return course;
  }

  /**
   * @param {Pane} pane
   * @param {number} number
   */
  stepOf(pane, number) {
    return this.course.stepOf(this.#panes.indexOf(pane), number);
  }

  /** @param {number} step Go there, and stay. */
  seek(step) {
    return this.#show(step, this.#begin(false), false);
  }

  /** The next action, with its animation. */
  forward() {
    return this.#show(this.step + 1, this.#begin(false), true);
  }

  /** Stop where it is, even in the middle of an animation. */
  pause() {
    this.#begin(false);
  }

  async play() {
    const signal = this.#begin(true);
    if (this.step === this.course.last && !this.#isLive()) await this.#show(0, signal, false);
    for (let beatAt = performance.now(); !signal.aborted; ) {
      if (this.step < this.course.last) {
        await this.#awaitNextAction(beatAt, signal);
        beatAt = performance.now();
        if (!signal.aborted) await this.#show(this.step + 1, signal, true);
      } else if (this.#isLive()) await sleep(LIVE_CHECK_MS);
      else this.pause();
    }
  }

  #isLive() {
    return this.#panes.some((pane) => pane.log.isLive);
  }

  /** @param {boolean} isPlaying */
  #begin(isPlaying) {
    this.#move.abort();
    this.#move = new AbortController();
    this.isPlaying = isPlaying;
    for (const pane of this.#panes) pane.readout.showPlaying(isPlaying);
    return this.#move.signal;
  }

  /**
   * At the real pace two runs in step wait for the slower player.
   * @param {number} beatAt When the last action was shown.
   * @param {AbortSignal} signal
   */
  async #awaitNextAction(beatAt, signal) {
    const began = performance.now();
    const thoughts = this.course.placesAt(this.step + 1).map(({ number }, run) => {
      const pane = this.#panes[run];
      return number === pane.number ? null : pane.log.outline.think_ms[number];
    });
    const known = thoughts.filter((ms) => ms !== null);
    // In short naps, so that a change of speed takes hold during a long wait.
    while (!signal.aborted) {
      const { beatMs, longestWaitMs } = this.#pace();
      const isReal = longestWaitMs !== null && known.length > 0;
      const due = isReal ? began + Math.min(Math.max(...known), longestWaitMs) : beatAt + beatMs;
      const now = performance.now();
      this.#panes.forEach((pane, run) => {
        pane.readout.showWaiting(now - began, isReal && now < due ? thoughts[run] : null);
      });
      if (now >= due) return;
      await sleep(Math.min(due - now, 100));
    }
  }

  /**
   * @param {number} step
   * @param {AbortSignal} signal
   * @param {boolean} animate
   */
  async #show(step, signal, animate) {
    this.step = Math.max(0, Math.min(step, this.course.last));
    const { beatMs, longestWaitMs } = this.#pace();
    // At an even pace a long animation is hurried, so that it takes a few beats at most.
    const animationMs = !animate ? 0 : longestWaitMs === null ? 4 * beatMs : Infinity;
    const places = this.course.placesAt(this.step);
    const shown = this.#panes.map((pane, run) => pane.show(places[run], animationMs, signal));
    if ((await Promise.all(shown)).includes(false) && !signal.aborted) this.pause();
  }
}

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
