/** The edits that the server has not yet taken. They outlast a reload, or a move to a new tab. */

/** @import { TaskMove } from "../player/protocol.js" */
/** @typedef {{after: number, moves: TaskMove[], wantsToSubmit: boolean}} Unsent They follow action `after`. */

export class Outbox {
  #key;

  /** @param {string} run */
  constructor(run) {
    this.#key = `outbox ${run}`;
  }

  /** @param {Unsent | null} unsent */
  keep(unsent) {
    try {
      if (unsent?.moves.length) localStorage.setItem(this.#key, JSON.stringify(unsent));
      else localStorage.removeItem(this.#key);
    } catch {
      // A browser may refuse storage. The edits then last as long as the page.
    }
  }

  /**
   * @param {number} stored The last action in the log. Only the first edit can have got there.
   * @returns {Unsent | null} Nothing if the task has gone on without them.
   */
  take(stored) {
    try {
      const unsent = JSON.parse(localStorage.getItem(this.#key) ?? "null");
      localStorage.removeItem(this.#key);
      return [0, 1].includes(stored - unsent?.after) ? unsent : null;
    } catch {
      return null;
    }
  }
}
