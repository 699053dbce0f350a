/** What the player may do at each moment, and what follows from each answer. */

import { HiddenTime } from "./hidden-time.js";

/** @import { Answer, Board, Frame, Move, Press, Scene, Standing } from "./protocol.js" */
/** @import { LinkState } from "./socket.js" */
/** @import { Clock } from "./clock.js" */
/** @import { Hud } from "./hud.js" */
/** @import { Renderer } from "./render.js" */

const LEVEL_MOMENT_MS = 1100;
// A quick player presses the next key just before the board settles, and means it. A press from
// longer ago was aimed at a board that has since changed.
const EARLY_PRESS_MS = 450;
const MAX_EARLY_PRESSES = 2;

/** @typedef {"connecting" | "ready" | "waiting" | "showing" | "paused" | "ended"} Phase */

export class Game {
  /** @type {Phase} */
  #phase = "connecting";
  /** @type {LinkState} */
  #linkState = "connecting";
  /** @type {Scene | null} */
  #scene = null;
  /** @type {{press: Press, at: number}[]} */
  #early = [];
  /** @type {string | undefined} Why play is over, once it is. */
  #ending;
  #fps = 5;
  #levelCount = 0;
  #paintedAt = 0;
  /** @type {number | null} Since when a proctor's pause has covered the board. */
  #pausedAt = null;
  #hiddenTime;
  #renderer;
  #hud;
  #clock;
  #link;

  /**
   * @param {Renderer} renderer
   * @param {Hud} hud
   * @param {Clock} clock
   * @param {(game: Game) => {send(move: Move): void, report(message: object): boolean, close(): void}} connect
   */
  constructor(renderer, hud, clock, connect) {
    this.#renderer = renderer;
    this.#hud = hud;
    this.#clock = clock;
    this.#link = connect(this);
    this.#hiddenTime = new HiddenTime((report) => this.#link.report(report));
  }

  /** @param {Press} press */
  press(press) {
    if (this.#pausedAt !== null) return;
    if (this.#linkState !== "open" || !this.#scene?.actions.includes(press.action)) return;
    if (this.#phase === "ready") {
      const think_ms = Math.round(performance.now() - this.#paintedAt);
      this.#hud.flash(press.action);
      this.#enter("waiting");
      this.#link.send({ ...press, think_ms, patterns: this.#renderer.patterns });
    } else if (this.#freshEarlyPresses().length < MAX_EARLY_PRESSES) {
      this.#early.push({ press, at: performance.now() });
    }
  }

  #freshEarlyPresses() {
    this.#early = this.#early.filter(({ at }) => performance.now() - at <= EARLY_PRESS_MS);
    return this.#early;
  }

  /**
   * @param {Board} board
   * @param {boolean} awaitingAnswer
   */
  onBoard(board, awaitingAnswer) {
    this.#fps = board.fps;
    this.#levelCount = board.level_count;
    // An ending waits for the answer that is owed, so that the last move is seen.
    if (!(awaitingAnswer && board.ended)) this.#takeStanding(board);
    if (awaitingAnswer || this.#phase === "showing") return;
    if (board.n !== this.#scene?.n) this.#paint(board.frames.at(-1));
    this.#settle(board);
  }

  /** @param {Answer} answer */
  async onAnswer(answer) {
    const levelDone = answer.levels_completed > (this.#scene?.levels_completed ?? 0);
    const anotherLevel = levelDone && answer.state !== "WIN";
    this.#takeStanding(answer);
    this.#enter("showing");
    // The last frame of a completing action is already the next level.
    await this.#renderer.play(anotherLevel ? answer.frames.slice(0, -1) : answer.frames, this.#fps);
    this.#paintedAt = performance.now();
    if (anotherLevel) {
      this.#hud.showProgress(answer.levels_completed, this.#levelCount);
      if (this.#pausedAt === null) this.#hud.showMoment("level");
      await new Promise((resolve) => setTimeout(resolve, LEVEL_MOMENT_MS));
      this.#paint(answer.frames.at(-1));
    }
    if (levelDone || answer.state !== this.#scene?.state) this.#early = [];
    this.#settle(answer);
  }

  /** @param {Standing} standing */
  onStanding(standing) {
    this.#takeStanding(standing);
    if (this.#ending && this.#phase !== "showing") this.#enter("ended");
  }

  /** @param {string} code */
  onTurnedAway(code) {
    this.#end(code);
    this.onLink("closed");
    if (this.#phase !== "showing") this.#enter("ended");
  }

  /** @param {LinkState} state */
  onLink(state) {
    this.#linkState = state;
    this.#early = [];
    this.#hud.showLink(state);
    if (state === "lost") this.#clock.hide();
    if (this.#phase !== "showing") this.#enter(this.#phase);
  }

  /** @param {Standing} standing */
  #takeStanding(standing) {
    if (standing.ended) return this.#end(standing.ended);
    this.#clock.show(standing);
    this.#hiddenTime.counting = !standing.paused;
    this.#setPaused(Boolean(standing.paused));
  }

  /** @param {boolean} paused */
  #setPaused(paused) {
    if (paused === (this.#pausedAt !== null)) return;
    const now = performance.now();
    // Nobody thinks about a covered board, so the pause is left out of the next think time.
    if (this.#pausedAt !== null) this.#paintedAt += now - Math.max(this.#pausedAt, this.#paintedAt);
    this.#pausedAt = paused ? now : null;
    this.#early = [];
    this.#enter(this.#phase);
  }

  /** @param {string} ending */
  #end(ending) {
    this.#ending = ending;
    this.#link.close();
    this.#clock.hide();
    this.#hiddenTime.counting = false;
  }

  /** @param {Frame | undefined} frame */
  #paint(frame) {
    if (frame) this.#renderer.show(frame);
    this.#paintedAt = performance.now();
  }

  /** @param {Scene} scene */
  #settle(scene) {
    this.#scene = scene;
    this.#hud.showProgress(scene.levels_completed, this.#levelCount);
    this.#hud.showActions(scene.actions, scene.state);
    this.#enter(this.#ending ? "ended" : "ready");
    const next = this.#freshEarlyPresses().shift();
    if (next) this.press(next.press);
    if (this.#phase !== "waiting") this.#early = [];
  }

  /** @param {Phase} phase */
  #enter(phase) {
    this.#phase = phase;
    const isCutOff = phase === "ready" && this.#linkState !== "open";
    const isPaused = this.#pausedAt !== null && phase !== "ended";
    this.#hud.showPhase(isPaused ? "paused" : isCutOff ? "waiting" : phase);
    this.#hud.showMoment(this.#moment());
  }

  /** @returns {string | null} */
  #moment() {
    if (this.#phase === "ended") return this.#ending ?? null;
    if (this.#pausedAt !== null) return "paused";
    if (this.#phase === "connecting") return "connecting";
    if (this.#linkState === "lost") return "lost";
    if (this.#phase === "waiting") return "slow"; // its style keeps it unseen for a while
    return this.#phase === "ready" && this.#scene?.state === "GAME_OVER" ? "game_over" : null;
  }
}
