/** Fetches a run from the server: its outline whole, and its frames a piece at a time. */

import { decode } from "../player/protocol.js";

/** @import { Frame } from "../player/protocol.js" */
/** @import { Outline } from "./log.js" */
/** @typedef {{frames: Frame[], device: string, patterns: boolean, reasoning?: string}} Stored */
/** @typedef {Map<number, ArrayBuffer>} Piece Each action's message, still compressed. */

const PIECES_KEPT = 150;
const PATIENCE_MS = 20_000;

export class Source {
  /** @type {Map<number, Promise<Piece>>} The one used longest ago comes first. */
  #pieces = new Map();
  #address;
  #pieceSize;

  /**
   * @param {string} address The run's replay page.
   * @param {number} pieceSize
   */
  constructor(address, pieceSize) {
    this.#address = address;
    this.#pieceSize = pieceSize;
  }

  /** @returns {Promise<Outline>} */
  async outline() {
    return JSON.parse(new TextDecoder().decode(await download(`${this.#address}outline/`)));
  }

  /**
   * @param {number} number
   * @returns {Promise<Stored>}
   */
  async action(number) {
    let message = (await this.#pieceWith(number)).get(number);
    if (!message) {
      // The run has gone on since that piece was fetched.
      this.#pieces.delete(this.#indexOf(number));
      message = (await this.#pieceWith(number)).get(number);
    }
    if (!message) throw new Error(`Action ${number} is missing from the log.`);
    return /** @type {Stored} */ (/** @type {unknown} */ (await decode(message)));
  }

  /** @param {number} number It will soon be wanted. A failure is reported then. */
  prepare(number) {
    this.#pieceWith(number).catch(() => {});
  }

  /** @param {number} number */
  #indexOf(number) {
    return Math.floor(number / this.#pieceSize);
  }

  /** @param {number} number */
  #pieceWith(number) {
    const index = this.#indexOf(number);
    const piece = this.#pieces.get(index) ?? this.#fetchPiece(index);
    this.#pieces.delete(index);
    this.#pieces.set(index, piece);
    const [oldest] = this.#pieces.keys();
    if (this.#pieces.size > PIECES_KEPT) this.#pieces.delete(oldest);
    return piece;
  }

  /** @param {number} index */
  async #fetchPiece(index) {
    try {
      return split(await download(`${this.#address}frames/${index}/`));
    } catch (error) {
      this.#pieces.delete(index);
      throw error;
    }
  }
}

/** @param {string} address Any error's message is fit to be shown. */
async function download(address) {
  /** @returns {never} */
  const lost = () => {
    throw new Error("The link to the server is lost.");
  };
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(lost);
  if (response.redirected) throw new Error("You are signed out. Reload the page to sign in.");
  if ([403, 404].includes(response.status)) {
    throw new Error("This run has been erased, or you may no longer see it.");
  }
  if (response.status === 400) throw new Error("A replay needs cookies. Allow them, and reload.");
  if (!response.ok) throw new Error(`The server could not answer (error ${response.status}).`);
  return response.arrayBuffer().catch(lost);
}

/**
 * @param {ArrayBuffer} bytes Each action's number, its message's length, and the message.
 * @returns {Piece}
 */
function split(bytes) {
  const [view, piece] = [new DataView(bytes), new Map()];
  for (let start = 0; start < bytes.byteLength; ) {
    const end = start + 8 + view.getUint32(start + 4);
    piece.set(view.getUint32(start), bytes.slice(start + 8, end));
    start = end;
  }
  return piece;
}
