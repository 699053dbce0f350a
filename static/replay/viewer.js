/** The panes together: which deck moves each, and which has the keys. */

import { Deck, sleep } from "./deck.js";

/** @import { Pace } from "./deck.js" */
/** @import { Pane } from "./pane.js" */

const LIVE_REFRESH_MS = 3000;

export class Viewer {
  /** @type {Deck[]} One for all the panes, or one for each. */
  #decks = [];
  #pace;

  /**
   * @param {Pane[]} panes All loaded.
   * @param {() => Pace} pace
   * @param {boolean} inStep
   */
  constructor(panes, pace, inStep) {
    this.panes = panes;
    this.#pace = pace;
    this.active = panes[0];
    this.activate(panes[0]);
    this.#makeDecks(inStep);
    for (const pane of panes) this.#follow(pane);
  }

  get inStep() {
    return this.#decks.length === 1;
  }

  /** Going into step brings the other run to the one that has the keys. */
  set inStep(on) {
    this.#makeDecks(on);
    for (const pane of on ? [this.active] : this.panes) this.goTo(pane, pane.number);
  }

  /** @param {Pane} pane */
  deckOf(pane) {
    return this.#decks[this.inStep ? 0 : this.panes.indexOf(pane)];
  }

  /** @param {Pane} pane */
  activate(pane) {
    this.active = pane;
    for (const each of this.panes) each.root.classList.toggle("active", each === pane);
  }

  /**
   * @param {Pane} pane
   * @param {number} number
   */
  goTo(pane, number) {
    const deck = this.deckOf(pane);
    return deck.seek(deck.stepOf(pane, number));
  }

  /**
   * @param {Pane} pane
   * @param {number} level
   */
  goToLevel(pane, level) {
    const deck = this.deckOf(pane);
    return deck.seek(deck.course.startOf(level));
  }

  /**
   * @param {Pane} pane
   * @param {number} index
   */
  goToFrame(pane, index) {
    this.deckOf(pane).pause();
    pane.board.showFrame(index);
  }

  /** @param {boolean} inStep */
  #makeDecks(inStep) {
    for (const deck of this.#decks) deck.pause();
    const groups = inStep ? [this.panes] : this.panes.map((pane) => [pane]);
    this.#decks = groups.map((panes) => new Deck(panes, this.#pace));
  }

  /** @param {Pane} pane */
  async #follow(pane) {
    while (pane.log.isLive) {
      await sleep(LIVE_REFRESH_MS);
      if (!document.hidden && (await pane.load())) this.deckOf(pane).refit();
    }
  }
}
