/** Presses that come before the board is ready. They all run in order, or the rest are all dropped. */

/** @import { Press } from "./protocol.js" */

// A quick player presses the next key just before the board settles, and means it. A press that
// has to wait longer for its turn was aimed at a board that has since changed.
const TURN_MS = 450;
// Nor does the game go on by itself for long after a hand that outruns it has stopped.
const LONGEST_LAG_MS = 1500;

export class TypeAhead {
  /** @type {{press: Press, at: number}[]} */
  #waiting = [];
  #takenAt = 0;
  #pressedAt = -Infinity;
  #isDropping = false;
  #onDropped;

  /** @param {() => void} onDropped */
  constructor(onDropped) {
    this.#onDropped = onDropped;
  }

  /** @param {Press} press After a drop, presses are refused until the hand has paused. */
  add(press) {
    const now = performance.now();
    this.#isDropping &&= now - this.#pressedAt < TURN_MS;
    this.#pressedAt = now;
    this.#waiting.push({ press, at: now });
    if (this.#isDropping) this.drop();
  }

  /** @returns {Press | undefined} */
  next() {
    const [first, now] = [this.#waiting.at(0), performance.now()];
    if (!first) return;
    if (now - Math.max(first.at, this.#takenAt) > TURN_MS || now - first.at > LONGEST_LAG_MS)
      this.drop();
    this.#takenAt = now;
    return this.#waiting.shift()?.press;
  }

  drop() {
    if (!this.#waiting.splice(0).length) return;
    this.#isDropping = true;
    this.#onDropped();
  }
}
