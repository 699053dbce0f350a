/** The little of a browser that the player's modules touch, and a clock that the test turns. */

import { mock } from "node:test";

export class Element extends EventTarget {
  dataset = {};
  /** @type {Element[]} */
  children = [];
  classList = { toggle() {} };

  constructor(tag = "div") {
    super();
    this.tag = tag;
  }

  matches(selector) {
    return selector.split(", ").includes(this.tag);
  }

  querySelectorAll(selector) {
    return this.children.filter((child) => child.matches(selector));
  }
}

export class WebSocket {
  static OPEN = 1;
  /** @type {WebSocket[]} */
  static opened = [];
  readyState = WebSocket.OPEN;
  sent = [];

  constructor(url) {
    this.url = new URL(url);
    WebSocket.opened.push(this);
  }

  send(text) {
    this.sent.push(JSON.parse(text));
  }

  close() {
    this.readyState = 3;
  }
}

let now = 0; // It never goes back, since `awake.js` remembers it from test to test.
performance.now = () => now;

/** Starts a test on a new page. Returns its window and its document. */
export function openPage() {
  mock.timers.reset();
  mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  WebSocket.opened = [];
  const [window, document] = [new EventTarget(), new Element()];
  document.querySelector = () => document.openDialog ?? null;
  document.getElementById = (id) => (id === "soft-limit" ? null : new Element());
  Object.assign(globalThis, {
    addEventListener: window.addEventListener.bind(window),
    document,
    location: new URL("https://study.example/"),
    Element,
    WebSocket,
    Worker: class {},
  });
  return { window, document };
}

/** Lets every promise that is ready run. */
export function settle() {
  return new Promise(setImmediate);
}

export async function pass(ms) {
  for (let passed = 0; passed < ms; passed += 10) {
    now += 10;
    mock.timers.tick(10);
  }
  await settle();
}

/** Dispatches an event with these fields, and returns it. */
export function fire(on, type, fields = {}) {
  const event = new Event(type, { cancelable: true });
  for (const [name, value] of Object.entries(fields)) Object.defineProperty(event, name, { value });
  on.dispatchEvent(event);
  return event;
}
