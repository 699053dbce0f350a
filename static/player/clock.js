/** The time left, and the invitation at the soft limit. The server keeps time; this shows it. */

import { element } from "./hud.js";

/** @import { Standing } from "./protocol.js" */

const SHORT_TIME_MS = 60_000;

export class Clock {
  /** @type {Standing} */
  #standing = {};
  #toldAt = 0;
  #invitation = document.getElementById("soft-limit");
  #isDismissed = false;

  /** @param {() => void} onDismissed */
  constructor(onDismissed) {
    this.#invitation?.querySelector("[data-dismisses]")?.addEventListener("click", () => {
      this.#isDismissed = true;
      this.#tick();
      onDismissed();
    });
    setInterval(() => this.#tick(), 250);
  }

  /** @param {Standing} standing */
  show(standing) {
    this.#standing = standing;
    this.#toldAt = performance.now();
    this.#tick();
  }

  /** Until the server next speaks. It gives a lost link's time back, so a countdown would mislead. */
  hide() {
    this.show({});
  }

  #tick() {
    const { time_left_ms, soft_left_ms = Infinity, paused } = this.#standing;
    const passed = paused ? 0 : performance.now() - this.#toldAt;
    if (this.#invitation) this.#invitation.hidden = this.#isDismissed || passed < soft_left_ms;
    const clock = element("clock");
    clock.hidden = time_left_ms === undefined;
    if (time_left_ms === undefined) return;
    const left = Math.max(0, time_left_ms - passed);
    const seconds = Math.ceil(left / 1000);
    const text = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    element("time-left").textContent = text;
    clock.classList.toggle("short", left < SHORT_TIME_MS);
  }
}
