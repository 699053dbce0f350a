/** The link to the server. It numbers each move, and sends it again until it is answered. */

import { LostLink } from "./lost-link.js";
import { decode } from "./protocol.js";

/** @import { Answer, Board, Message, Move, Refusal, Standing, TaskMove } from "./protocol.js" */

const PING_AFTER_MS = 4000;
const SILENCE_LIMIT_MS = 10_000; // longer than the server gives one step of a game
const RESEND_AFTER_MS = 500;
const LONGEST_BACKOFF_MS = 3000;

/**
 * @typedef {"connecting" | "open" | "lost" | "closed"} LinkState
 *
 * @typedef {object} Listener
 * @property {(board: Board, awaitingAnswer: boolean) => void} onBoard
 * @property {(answer: Answer) => void} onAnswer
 * @property {(standing: Standing) => void} onStanding
 * @property {(code: "taken_over" | "not_yours") => void} onTurnedAway
 * @property {(state: LinkState) => void} onLink
 */

export class Link {
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {((Move | TaskMove) & {type: string, n: number}) | null} */
  #unanswered = null;
  #tab = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16).padStart(16, "0");
  #lastNumber = 0;
  #hasHeldRun = false;
  #hasBoard = false;
  #closed = false;
  #paused = false;
  #failures = 0;
  #heardAt = 0;
  /** @type {number | null} When we last sent something that is still owed a reply. */
  #askedAt = null;
  #inbox = Promise.resolve();
  #lost;
  #path;
  #listener;

  /**
   * @param {string} path
   * @param {Listener} listener
   */
  constructor(path, listener) {
    this.#path = path;
    this.#lost = new LostLink(path);
    this.#listener = listener;
    this.#connect();
    setInterval(() => this.#checkPulse(), 1000);
    addEventListener("offline", () => this.#checkPulse(0));
  }

  /** @param {Move | TaskMove} move */
  send(move) {
    this.#unanswered = { type: "act", n: this.#lastNumber + 1, ...move };
    this.#resend();
  }

  /**
   * Tell the server something that needs no reply.
   * @param {object} message
   * @returns {boolean} False if there is no link just now.
   */
  report(message) {
    if (!this.#hasBoard || this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  close() {
    this.#closed = true;
    this.#drop();
  }

  #connect() {
    if (this.#closed) return;
    const scheme = location.protocol === "https:" ? "wss" : "ws";
    const query = `tab=${this.#tab}&reconnect=${Number(this.#hasHeldRun)}${this.#lost.query}`;
    const socket = new WebSocket(`${scheme}://${location.host}${this.#path}?${query}`);
    socket.binaryType = "arraybuffer";
    // Unpacking takes a moment, so events wait their turn to stay in order.
    /** @param {() => unknown} work */
    const inTurn = (work) => {
      this.#inbox = this.#inbox
        .then(async () => void (socket === this.#socket && (await work())))
        .catch(() => this.#reconnect());
    };
    socket.onmessage = ({ data }) => inTurn(async () => this.#receive(await decode(data)));
    socket.onclose = () => inTurn(() => this.#reconnect());
    this.#socket = socket;
    this.#askedAt = performance.now();
  }

  #drop() {
    this.#socket?.close();
    this.#socket = null;
    this.#hasBoard = false;
  }

  #reconnect() {
    if (!this.#socket) return;
    this.#lost.begin(this.#tab, this.#askedAt === null ? 0 : performance.now() - this.#askedAt);
    this.#drop();
    this.#listener.onLink("lost");
    // At random, so that a roomful of players does not return in the same instant.
    const backoff = Math.min(LONGEST_BACKOFF_MS, 200 * 2 ** this.#failures++);
    setTimeout(() => this.#connect(), backoff * (0.5 + Math.random() / 2));
  }

  /** A link can die without closing. Only silence shows it. */
  #checkPulse(pingAfter = PING_AFTER_MS) {
    const now = performance.now();
    if (this.#askedAt !== null) {
      // More patient each time, in case the server is only slow.
      const silence = now - Math.max(this.#askedAt, this.#heardAt);
      if (silence > SILENCE_LIMIT_MS * Math.min(4, 1 + this.#failures)) this.#reconnect();
    } else if (now - this.#heardAt > pingAfter) {
      this.#transmit({ type: "ping" });
    }
  }

  /** @param {object} message */
  #transmit(message) {
    if (this.report(message)) this.#askedAt ??= performance.now();
  }

  #resend() {
    if (this.#unanswered && !this.#paused) this.#transmit(this.#unanswered);
  }

  /** @param {Message} message */
  #receive(message) {
    this.#heardAt = performance.now();
    if (message.type === "working") return; // the question stands
    this.#askedAt = null;
    if (message.type === "board") this.#takeBoard(message);
    else if (message.type === "answer") this.#takeAnswer(message);
    else if (message.type === "standing") this.#takeStanding(message);
    else if (message.type === "refused") this.#takeRefusal(message);
  }

  /** @param {Board} board */
  #takeBoard(board) {
    this.#hasHeldRun = this.#hasBoard = true;
    this.#failures = 0;
    this.#lost.end();
    this.#lastNumber = board.n;
    this.#paused = Boolean(board.paused);
    // A move that reached the log is sent again for its answer. One that came too late is not.
    if (board.ended && this.#unanswered && this.#unanswered.n > board.n) this.#unanswered = null;
    this.#listener.onLink("open");
    this.#listener.onBoard(board, this.#unanswered !== null);
    this.#resend();
  }

  /** @param {Answer} answer */
  #takeAnswer(answer) {
    if (answer.n !== this.#unanswered?.n) return;
    this.#unanswered = null;
    this.#lastNumber = answer.n;
    this.#paused = Boolean(answer.paused);
    this.#listener.onAnswer(answer);
  }

  /** @param {Standing} standing */
  #takeStanding(standing) {
    const wasPaused = this.#paused;
    this.#paused = Boolean(standing.paused);
    this.#listener.onStanding(standing);
    // A move that ran into the pause was meant for the board that is about to be uncovered.
    if (wasPaused) this.#resend();
  }

  /** @param {Refusal} refusal */
  #takeRefusal({ code }) {
    if (code === "taken_over" || code === "not_yours") {
      this.#listener.onTurnedAway(code);
    } else if (["retry", "too_fast", "paused"].includes(code)) {
      const waiting = this.#unanswered;
      setTimeout(() => this.#unanswered === waiting && this.#resend(), RESEND_AFTER_MS);
    } else if (code === "ended" && !this.#hasBoard) {
      this.#listener.onStanding({ ended: "over" });
    } else {
      // We and the server disagree about the game. A new link brings the true board.
      this.#unanswered = null;
      this.#reconnect();
    }
  }
}
