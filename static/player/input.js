/** Turns keys, clicks and taps into presses. */

import { BOARD_SIZE, CLICK, RESET } from "./protocol.js";

/** @import { Press } from "./protocol.js" */
/** @import { Cell, Renderer } from "./render.js" */

const USE = 5;
const UNDO = 7;
const TAP_SLOP_PX = 10;

// WASD goes by position on the keyboard, the other letters by what is printed on the key.
/** @type {Record<string, number>} */
const BY_POSITION = { KeyW: 1, KeyS: 2, KeyA: 3, KeyD: 4 };
/** @type {Record<string, number>} */
const BY_NAME = {
  arrowup: 1,
  arrowdown: 2,
  arrowleft: 3,
  arrowright: 4,
  " ": USE,
  f: USE,
  r: RESET,
};
/** @type {Record<string, [number, number]>} */
const AIM_STEPS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

export class Input {
  /** @type {Cell | null} Where the keyboard is aiming. */
  #aim = null;
  /** @type {PointerEvent | null} */
  #touchStart = null;
  #root;
  #renderer;
  #onPress;

  /**
   * @param {HTMLElement} root
   * @param {HTMLCanvasElement} canvas
   * @param {Renderer} renderer
   * @param {(press: Press) => void} onPress
   */
  constructor(root, canvas, renderer, onPress) {
    this.#root = root;
    this.#renderer = renderer;
    this.#onPress = onPress;
    addEventListener("keydown", (event) => this.#onKey(event));
    canvas.addEventListener("pointerdown", (event) => this.#onPointerDown(event));
    canvas.addEventListener("pointerup", (event) => this.#onPointerUp(event));
    canvas.addEventListener("pointermove", (event) => this.#onHover(event));
    canvas.addEventListener("pointerleave", () => renderer.aimAt(this.#aim));
    for (const button of root.querySelectorAll("button")) {
      if (button.dataset.action) this.#wire(button, Number(button.dataset.action));
    }
  }

  get #canClick() {
    return "clickable" in this.#root.dataset;
  }

  /**
   * @param {HTMLButtonElement} button
   * @param {number} action
   */
  #wire(button, action) {
    let pointer = "mouse";
    button.addEventListener("pointerdown", (event) => (pointer = deviceOf(event)));
    // If the button kept the focus, Space would press it again instead of playing.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    button.addEventListener("keydown", (event) => event.repeat && event.preventDefault());
    button.addEventListener("click", (event) => {
      this.#onPress({ action, device: event.detail ? pointer : "keyboard" });
    });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (document.querySelector("dialog[open]") || event.altKey) return;
    const onControl = event.target instanceof Element && event.target.matches("a, button, input");
    if (onControl && [" ", "Enter"].includes(event.key)) return;
    if (event.shiftKey && event.key in AIM_STEPS && this.#canClick) {
      event.preventDefault();
      this.#moveAim(...AIM_STEPS[event.key]);
      return;
    }
    const isClick = event.key === "Enter" && this.#aim;
    const action = isClick ? CLICK : actionOf(event);
    if (action === undefined) return;
    event.preventDefault();
    // A held key repeats by itself, and every one of those would be recorded as meant.
    if (!event.repeat) this.#onPress({ action, ...(isClick && this.#aim), device: "keyboard" });
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  #moveAim(dx, dy) {
    /** @param {number} value */
    const onBoard = (value) => Math.max(0, Math.min(BOARD_SIZE - 1, value));
    const { x, y } = this.#aim ?? { x: BOARD_SIZE / 2, y: BOARD_SIZE / 2 };
    this.#aim = { x: onBoard(x + dx), y: onBoard(y + dy) };
    this.#renderer.aimAt(this.#aim);
  }

  /** @param {PointerEvent} event */
  #onHover(event) {
    if (event.pointerType !== "mouse") return;
    this.#aim = null;
    this.#renderer.aimAt(this.#canClick ? this.#renderer.cellAt(event) : null);
  }

  /** @param {PointerEvent} event */
  #onPointerDown(event) {
    // A finger may be starting to pinch or scroll, so it only counts once it lifts.
    if (event.pointerType === "touch") this.#touchStart = event.isPrimary ? event : null;
    else if (event.button === 0) this.#click(event);
  }

  /** @param {PointerEvent} event */
  #onPointerUp(event) {
    const start = this.#touchStart;
    this.#touchStart = null;
    if (start?.pointerId !== event.pointerId) return;
    const moved = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY);
    if (moved <= TAP_SLOP_PX) this.#click(start);
  }

  /** @param {PointerEvent} event */
  #click(event) {
    const cell = this.#renderer.cellAt(event);
    if (cell) this.#onPress({ action: CLICK, ...cell, device: deviceOf(event) });
  }
}

/**
 * @param {KeyboardEvent} event
 * @returns {number | undefined}
 */
function actionOf(event) {
  // On a keyboard with another alphabet, a key stands for the Latin letter in its place.
  const isLatin = /^[ -~]+$/.test(event.key);
  const name = (isLatin ? event.key : event.code.replace("Key", "")).toLowerCase();
  if (event.ctrlKey || event.metaKey) return name === "z" && !event.shiftKey ? UNDO : undefined;
  return BY_POSITION[event.code] ?? BY_NAME[name];
}

/** @param {PointerEvent} event */
function deviceOf(event) {
  return ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
}
