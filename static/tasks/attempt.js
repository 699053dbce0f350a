/** One attempt at a task. An edit shows at once, and waits its turn on the link. */

import { HiddenTime } from "../player/hidden-time.js";
import { Draft } from "./draft.js";

/** @import { Answer, Board, Scene, Standing, TaskMove, TaskStatus } from "../player/protocol.js" */
/** @import { Link, LinkState } from "../player/socket.js" */
/** @import { Clock } from "../player/clock.js" */
/** @import { Hud } from "../player/hud.js" */
/** @import { Edit } from "./grid.js" */
/** @typedef {"wrong" | "tried" | "untouched" | "next" | "rule"} News */

const DESCRIBE = 18;
const RIGHT_MOMENT_MS = 1300;

/** It fires `change` whenever there is something new to draw, and `news` with a `News`. */
export class Attempt extends EventTarget {
  draft = new Draft();
  /** @type {TaskStatus | null} As of the last answer. */
  status = null;
  device = "mouse";
  patterns = false;
  /** @type {"connecting" | "ready" | "checking" | "right"} */
  #phase = "connecting";
  /** @type {LinkState} */
  #linkState = "connecting";
  /** @type {TaskMove[]} The first has been sent. */
  #queue = [];
  /** @type {string | undefined} Why it is over, once it is. */
  #ending;
  /** @type {number | null} Since when a proctor's pause has covered the task. */
  #pausedAt = null;
  #awaitsRule = false;
  #wantsToSubmit = false;
  #wasWarned = false;
  #testInputs = 0;
  #shownAt = 0;
  #hiddenTime;
  #hud;
  #clock;
  #link;

  /**
   * @param {Hud} hud
   * @param {Clock} clock
   * @param {(attempt: Attempt) => Link} connect
   */
  constructor(hud, clock, connect) {
    super();
    this.#hud = hud;
    this.#clock = clock;
    this.#link = connect(this);
    this.#hiddenTime = new HiddenTime((report) => this.#link.report(report));
  }

  get isCovered() {
    return Boolean(this.#ending) || this.#pausedAt !== null;
  }

  get takesInput() {
    return this.#phase === "ready" && !this.isCovered;
  }

  get hasUnsaved() {
    return this.#queue.length > 0 && !this.#ending;
  }

  /** @param {Edit} edit */
  edit(edit) {
    if (this.takesInput && this.draft.apply(edit)) this.#enqueue(edit);
    this.#show();
  }

  submit() {
    if (!this.takesInput) return;
    this.#phase = "checking";
    // Only the server knows whether this grid has been tried, so its answers come first.
    this.#wantsToSubmit = true;
    if (!this.#queue.length) this.#submitIfMeant();
    this.#show();
  }

  /** @param {string} text */
  describeAndSubmit(text) {
    if (!this.takesInput) return;
    this.#phase = "checking";
    this.#enqueue({ tool: "describe", text });
    this.#enqueue({ tool: "submit" });
    this.#show();
  }

  /**
   * @param {Board} board
   * @param {boolean} awaitingAnswer
   */
  onBoard(board, awaitingAnswer) {
    this.#testInputs = board.level_count;
    // An ending waits for the answer that is owed, so that the last trial's result is seen.
    if (!(awaitingAnswer && board.ended)) this.#takeStanding(board);
    if (!awaitingAnswer && this.#phase !== "right") {
      if (this.#phase === "connecting") this.#shownAt = performance.now();
      if (this.#queue.splice(0).length) this.draft.forgetHistory(); // they were refused
      this.#wantsToSubmit = false;
      this.#phase = "ready";
      this.#adopt(board);
      if (board.status?.correct === false) this.#tell("wrong");
    }
    this.#show();
  }

  /** @param {Answer} answer */
  onAnswer(answer) {
    this.#queue.shift();
    this.#takeStanding(answer);
    const correct = answer.status?.correct;
    if (this.#queue.length && !this.#ending) this.#link.send(this.#queue[0]);
    else if (correct && !this.#ending) this.#celebrate(answer);
    else this.#adopt(answer);
    if (correct === false) {
      [this.#phase, this.#shownAt] = ["ready", performance.now()];
      this.#tell("wrong");
    }
    if (this.#wantsToSubmit && !this.#queue.length) this.#submitIfMeant();
    this.#show();
  }

  /** @param {Standing} standing */
  onStanding(standing) {
    this.#takeStanding(standing);
    this.#show();
  }

  /** @param {string} code */
  onTurnedAway(code) {
    this.#end(code);
    this.onLink("closed");
  }

  /** @param {LinkState} state */
  onLink(state) {
    this.#linkState = state;
    this.#hud.showLink(state);
    if (state === "lost") this.#clock.hide();
    this.#show();
  }

  /** A double click, or a slip, must not cost a trial. */
  #submitIfMeant() {
    this.#wantsToSubmit = false;
    const isUntouched = !this.draft.canUndo && !this.#wasWarned;
    const doubt = this.status?.tried ? "tried" : isUntouched ? "untouched" : this.#awaitsRule ? "rule" : null;
    if (!doubt && !this.isCovered) return this.#enqueue({ tool: "submit" });
    this.#wasWarned ||= doubt === "untouched";
    this.#phase = "ready";
    if (doubt && !this.isCovered) this.#tell(doubt);
  }

  /** @param {TaskMove["edit"]} edit */
  #enqueue(edit) {
    const now = performance.now();
    const think_ms = Math.max(0, Math.round(now - this.#shownAt));
    this.#shownAt = now;
    this.#queue.push({ type: "edit", edit, think_ms, device: this.device, patterns: this.patterns });
    if (this.#queue.length === 1) this.#link.send(this.#queue[0]);
  }

  /** @param {Answer} answer Its last frames are already those of the next test input. */
  #celebrate(answer) {
    this.#phase = "right";
    setTimeout(() => {
      [this.#phase, this.#wasWarned, this.#shownAt] = ["ready", false, performance.now()];
      this.#adopt(answer);
      this.#tell("next");
      this.#show();
    }, RIGHT_MOMENT_MS);
  }

  /** @param {Scene} scene */
  #adopt({ frames, status, actions, levels_completed }) {
    if (!status) return;
    this.status = status;
    this.#awaitsRule = actions.includes(DESCRIBE);
    this.draft.adopt(frames, status);
    this.#hud.showProgress(levels_completed, this.#testInputs);
  }

  /** @param {Standing} standing */
  #takeStanding(standing) {
    if (standing.ended) return this.#end(standing.ended);
    this.#clock.show(standing);
    this.#hiddenTime.counting = !standing.paused;
    const now = performance.now();
    // Nobody thinks about a covered task, so the pause is left out of the next think time.
    if (!standing.paused && this.#pausedAt !== null) this.#shownAt += now - Math.max(this.#pausedAt, this.#shownAt);
    this.#pausedAt = standing.paused ? (this.#pausedAt ?? now) : null;
  }

  /** @param {string} ending */
  #end(ending) {
    this.#ending = ending;
    this.#link.close();
    this.#clock.hide();
    this.#hiddenTime.counting = false;
  }

  /** @param {News} detail */
  #tell(detail) {
    this.dispatchEvent(new CustomEvent("news", { detail }));
  }

  #show() {
    const phase = this.#ending ? "ended" : this.#pausedAt !== null ? "paused" : this.#phase;
    this.#hud.showPhase(phase);
    this.dispatchEvent(new Event("change"));
    this.#hud.showMoment(this.#ending ?? this.#momentIn(phase));
  }

  /** @param {string} phase */
  #momentIn(phase) {
    if (["paused", "connecting", "right"].includes(phase)) return phase;
    if (this.#linkState === "lost") return "lost";
    return phase === "checking" ? "slow" : null; // its style keeps it unseen for a while
  }
}
