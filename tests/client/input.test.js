import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";

import { Input } from "../../static/player/input.js";
import { Element, fire, openPage } from "./browser.js";

let page, root, canvas, button, presses, aim;

beforeEach(() => {
  page = openPage();
  [root, canvas, button] = [new Element(), new Element("canvas"), new Element("button")];
  root.dataset.clickable = "";
  root.children.push(button);
  button.dataset.action = "5";
  [presses, aim] = [[], null];
  const renderer = {
    aimAt(cell) {
      aim = cell;
    },
    cellAt: ({ clientX, clientY }) => (clientX < 0 ? null : { x: clientX, y: clientY }),
  };
  new Input(root, canvas, renderer, (press) => presses.push(press));
});

const key = (fields) => fire(page.window, "keydown", { code: "", ...fields });
const finger = (type, fields) =>
  fire(canvas, type, {
    pointerType: "touch",
    pointerId: 1,
    isPrimary: true,
    clientY: 4,
    ...fields,
  });

for (const [name, fields, action] of [
  ["the up arrow", { key: "ArrowUp" }, 1],
  ["the down arrow", { key: "ArrowDown" }, 2],
  ["the left arrow", { key: "ArrowLeft" }, 3],
  ["the right arrow", { key: "ArrowRight" }, 4],
  ["the space bar", { key: " " }, 5],
  ["R with Caps Lock on", { key: "R", code: "KeyR" }, 0],
  ["Z on a French keyboard, where W would be", { key: "z", code: "KeyW" }, 1],
  ["the Russian letter where R would be", { key: "к", code: "KeyR" }, 0],
  ["Ctrl Z on a French keyboard", { key: "z", code: "KeyW", ctrlKey: true }, 7],
  ["Command Z", { key: "z", code: "KeyZ", metaKey: true }, 7],
]) {
  test(`${name} is action ${action}`, () => {
    assert.equal(key(fields).defaultPrevented, true);
    assert.deepEqual(presses, [{ action, device: "keyboard" }]);
  });
}

for (const [name, fields] of [
  ["Ctrl R", { key: "r", code: "KeyR", ctrlKey: true }],
  ["Ctrl Shift Z", { key: "Z", code: "KeyZ", ctrlKey: true, shiftKey: true }],
  ["Alt and an arrow", { key: "ArrowLeft", altKey: true }],
  ["the space bar on a button", { key: " ", target: new Element("button") }],
  ["Enter with nothing aimed at", { key: "Enter" }],
]) {
  test(`${name} is left to the browser`, () => {
    assert.equal(key(fields).defaultPrevented, false);
    assert.deepEqual(presses, []);
  });
}

test("a held key counts once, and does not scroll the page", () => {
  key({ key: "ArrowDown" });
  assert.equal(key({ key: "ArrowDown", repeat: true }).defaultPrevented, true);
  assert.equal(presses.length, 1);
});

test("keys do not play while a dialog is open", () => {
  page.document.openDialog = new Element("dialog");
  key({ key: "ArrowUp" });
  assert.deepEqual(presses, []);
});

test("Shift and the arrows aim from the middle as far as the edge, and Enter clicks", () => {
  key({ key: "ArrowUp", shiftKey: true });
  for (let step = 0; step < 40; step++) key({ key: "ArrowRight", shiftKey: true });
  assert.deepEqual([aim, presses], [{ x: 63, y: 31 }, []]);
  key({ key: "Enter" });
  assert.deepEqual(presses, [{ action: 6, x: 63, y: 31, device: "keyboard" }]);
});

test("Shift and an arrow move in a game that takes no clicks", () => {
  delete root.dataset.clickable;
  key({ key: "ArrowUp", shiftKey: true });
  assert.deepEqual([aim, presses], [null, [{ action: 1, device: "keyboard" }]]);
});

test("only the main mouse button clicks, and only on the board", () => {
  for (const [button, clientX] of [
    [2, 3],
    [0, -1],
    [0, 3],
  ]) {
    fire(canvas, "pointerdown", { pointerType: "mouse", button, clientX, clientY: 4 });
  }
  assert.deepEqual(presses, [{ action: 6, x: 3, y: 4, device: "mouse" }]);
});

test("a tap counts when the finger lifts, at the cell where it landed", () => {
  finger("pointerdown", { clientX: 3 });
  assert.deepEqual(presses, []);
  finger("pointerup", { clientX: 13 });
  assert.deepEqual(presses, [{ action: 6, x: 3, y: 4, device: "touch" }]);
});

test("neither a swipe nor a pinch is a tap", () => {
  finger("pointerdown", { clientX: 3 });
  finger("pointerup", { clientX: 14 });
  finger("pointerdown", { clientX: 3 });
  finger("pointerdown", { clientX: 30, pointerId: 2, isPrimary: false });
  finger("pointerup", { clientX: 3 });
  finger("pointerup", { clientX: 30, pointerId: 2 });
  assert.deepEqual(presses, []);
});

test("an on-screen button says what pressed it", () => {
  fire(button, "pointerdown", { pointerType: "pen" });
  fire(button, "click", { detail: 1 });
  fire(button, "click", { detail: 0 });
  assert.deepEqual(presses, [
    { action: 5, device: "pen" },
    { action: 5, device: "keyboard" },
  ]);
});
