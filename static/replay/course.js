/**
 * Lays one or two runs on a single line of steps. They begin each level together and take an
 * action each per step; the one that finishes first waits. For one run, a step is an action.
 */

/** @import { Log } from "./log.js" */
/** @typedef {{number: number, isWaiting: boolean}} Place */

export class Course {
  /** The step at which each level opens, and then the last step. */
  #starts = [0];
  #logs;

  /** @param {Log[]} logs */
  constructor(logs) {
    this.#logs = logs;
    this.levelCount = Math.max(...logs.map((log) => log.spans.length));
    this.last = 0;
    for (let index = 0; index < this.levelCount; index++) {
      const lengths = logs.map(({ spans }) =>
        spans[index] ? spans[index].end - spans[index].start : 0,
      );
      this.last += Math.max(...lengths);
      this.#starts.push(this.last);
    }
  }

  /** @param {number} level From 1. One that nobody reached gives the last that somebody did. */
  startOf(level) {
    return this.#starts[Math.max(1, Math.min(level, this.levelCount)) - 1];
  }

  /**
   * @param {number} step
   * @param {1 | -1} direction
   */
  nextStart(step, direction) {
    if (direction > 0) return this.#starts.find((start) => start > step) ?? this.last;
    return this.#starts.findLast((start) => start < step) ?? 0;
  }

  /**
   * @param {number} run Its index.
   * @param {number} number
   */
  stepOf(run, number) {
    const log = this.#logs[run];
    const within = Math.max(0, Math.min(number, log.last));
    const { level, start } = log.spanOf(within);
    return this.#starts[level - 1] + within - start;
  }

  /**
   * @param {number} step
   * @returns {Place[]}
   */
  placesAt(step) {
    const index = Math.max(
      0,
      this.#starts.findLastIndex((start) => start < step),
    );
    const isLevelOver = step === this.#starts[index + 1];
    return this.#logs.map(({ spans, last }) => {
      if (!spans[index]) return { number: last, isWaiting: false };
      const { start, end } = spans[index];
      const number = Math.min(start + step - this.#starts[index], end);
      return { number, isWaiting: number === end && index + 1 < spans.length && !isLevelOver };
    });
  }
}
