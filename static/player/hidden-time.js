/** Measures the time for which the tab is hidden while the game's clock runs, and reports it. */

/** @import { Clock } from "./clock.js" */

// Also while still hidden, because the game may end before the player comes back.
const REPORT_EVERY_MS = 2000;

export class HiddenTime {
  /** @type {number | null} Up to when the present spell has been measured, if there is one. */
  #measuredAt = null;
  #spell = 0;
  #longestSpell = 0;
  #unreported = 0;
  #reportedAt = -Infinity;
  #clock;
  #send;

  /**
   * @param {Clock} clock
   * @param {(report: object) => boolean} send It says whether the report went out.
   */
  constructor(clock, send) {
    this.#clock = clock;
    this.#send = send;
    document.addEventListener("visibilitychange", () => this.#report());
    setInterval(() => this.#report(), REPORT_EVERY_MS / 2);
  }

  #measure() {
    const now = this.#clock.now();
    const passed = now - (this.#measuredAt ?? now);
    this.#unreported += passed;
    this.#spell += passed;
    this.#longestSpell = Math.max(this.#longestSpell, this.#spell);
    this.#measuredAt = document.hidden ? now : null;
    if (this.#measuredAt === null) this.#spell = 0;
  }

  #report() {
    this.#measure();
    const [ms, spell_ms] = [this.#unreported, this.#longestSpell].map(Math.round);
    if (!ms || performance.now() - this.#reportedAt < REPORT_EVERY_MS) return;
    if (!this.#send({ type: "hidden", ms, spell_ms })) return;
    this.#unreported = 0;
    this.#reportedAt = performance.now();
  }
}
