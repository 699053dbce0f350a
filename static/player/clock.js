/**
 * The time left, and the invitation at the soft limit. The server keeps time; this follows it.
 * It stops during a proctor's pause and while the link does not work, and play is then covered.
 */

import { awakeNow } from "./awake.js";
import { element } from "./hud.js";

/** @import { RunStatus } from "./protocol.js" */

const SHORT_TIME_MS = 60_000;
const REACTION_MS = 450;

export class Clock {
  /** @type {RunStatus} */
  #runStatus = {};
  #toldAt = 0;
  #hasLink = false;
  /** @type {number | null} */
  #stoppedAt = 0;
  #stoppedFor = 0;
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

  get isPaused() {
    return Boolean(this.#runStatus.paused);
  }

  get isStopped() {
    return this.#stoppedAt !== null;
  }

  /** A hand that was already moving as the link failed meant what it did, so that is still taken. */
  get takesInput() {
    return !this.isPaused && awakeNow() - (this.#stoppedAt ?? Infinity) < REACTION_MS;
  }

  /** @param {boolean} works */
  set hasLink(works) {
    this.#hasLink = works;
    this.#follow();
  }

  /** For how many milliseconds it has run in this page. Nobody thinks about a covered board. */
  now() {
    return (this.#stoppedAt ?? awakeNow()) - this.#stoppedFor;
  }

  /** @param {RunStatus} runStatus */
  show(runStatus) {
    this.#runStatus = runStatus;
    this.#toldAt = this.now();
    this.#follow();
  }

  #follow() {
    const now = awakeNow();
    const runs = this.#hasLink && !this.isPaused && !this.#runStatus.ended;
    if (runs) this.#stoppedFor += now - (this.#stoppedAt ?? now);
    this.#stoppedAt = runs ? null : (this.#stoppedAt ?? now);
    this.#tick();
  }

  #tick() {
    const { time_left_ms, soft_left_ms = Infinity } = this.#runStatus;
    const passed = this.now() - this.#toldAt;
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
