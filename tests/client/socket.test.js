import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { deflateSync } from "node:zlib";

import { decode } from "../../static/player/protocol.js";
import { Link } from "../../static/player/socket.js";
import { openPage, pass, settle, WebSocket } from "./browser.js";

const MOVE = { action: 1 };
let link, heard;

const socket = () => WebSocket.opened.at(-1);
const moves = () =>
  socket()
    .sent.filter(({ type }) => type === "act")
    .map(({ n }) => n);

function receive(message, on = socket()) {
  on.onmessage({ data: JSON.stringify(message) });
  return settle();
}

async function cutAndReconnect() {
  socket().onclose();
  await settle();
  await pass(200);
}

beforeEach(async () => {
  openPage();
  heard = { boards: [], answers: [], statuses: [], turnedAway: [], states: [] };
  link = new Link("/ws/play/abc/", {
    onBoard: (board, awaitingAnswer) => heard.boards.push([board.n, awaitingAnswer]),
    onAnswer: (answer) => heard.answers.push(answer.n),
    onRunStatus: (status) => heard.statuses.push(status),
    onTurnedAway: (code) => heard.turnedAway.push(code),
    onLink: (state) => heard.states.push(state),
  });
  await receive({ type: "board", n: 4 });
});

test("moves are numbered from the board, and a repeated answer is passed on once", async () => {
  link.send(MOVE);
  await receive({ type: "answer", n: 5 });
  link.send(MOVE);
  await receive({ type: "answer", n: 5 });
  assert.deepEqual(
    socket().sent,
    [5, 6].map((n) => ({ type: "act", n, action: 1 })),
  );
  assert.deepEqual(heard.answers, [5]);
});

test("a cut link comes back as the same tab", async () => {
  await cutAndReconnect();
  const [first, second] = WebSocket.opened.map(({ url }) => url);
  const tab = first.searchParams.get("tab");
  assert.match(tab, /^[0-9a-f]{16}$/);
  assert.equal(first.href, `wss://study.example/ws/play/abc/?tab=${tab}&reconnect=0&pulse=1`);
  assert.equal(second.href, first.href.replace("reconnect=0", "reconnect=1"));
});

for (const [fate, n] of [
  ["never arrived", 4],
  ["was stored", 5],
]) {
  test(`a move that ${fate} before a cut is sent again under its own number`, async () => {
    link.send(MOVE);
    await cutAndReconnect();
    assert.deepEqual(moves(), []);
    await receive({ type: "board", n });
    assert.deepEqual([moves(), heard.boards.at(-1)], [[5], [n, true]]);
    assert.deepEqual(heard.states, ["open", "lost"]);
    await receive({ type: "answer", n: 5 });
    assert.deepEqual([heard.answers, heard.states.at(-1)], [[5], "open"]);
  });
}

test("a move that the end of the run overtook is given up", async () => {
  link.send(MOVE);
  await cutAndReconnect();
  await receive({ type: "board", n: 4, ended: "time_up" });
  assert.deepEqual([moves(), heard.boards.at(-1)], [[], [4, false]]);
});

test("what a replaced socket still delivers is ignored", async () => {
  const old = socket();
  await cutAndReconnect();
  await receive({ type: "board", n: 9 }, old);
  assert.deepEqual(heard.boards, [[4, false]]);
});

test("an idle link pings after half a second, and not again before the pong", async () => {
  await pass(400);
  assert.deepEqual(socket().sent, []);
  await pass(700);
  assert.deepEqual(socket().sent, [{ type: "ping" }]);
  await receive({ type: "pong" });
  await pass(500);
  assert.equal(socket().sent.length, 2);
});

test("a late answer covers the board, and the whole wait is reported", async () => {
  link.send(MOVE);
  await pass(700);
  assert.deepEqual(heard.states, ["open"]);
  await pass(1300);
  await receive({ type: "answer", n: 5 });
  assert.deepEqual(heard.states, ["open", "late", "open"]);
  assert.deepEqual(socket().sent.at(-1), { type: "ping", waited_ms: 2000 });
});

test("a link that is silent for ten seconds is replaced", async () => {
  link.send(MOVE);
  await pass(10_000);
  assert.equal(WebSocket.opened.length, 1);
  await pass(300);
  assert.deepEqual([WebSocket.opened.length, heard.states.at(-1)], [2, "lost"]);
});

for (const code of ["retry", "too_fast"]) {
  test(`a move that is refused with ${code} is sent again after half a second`, async () => {
    link.send(MOVE);
    await receive({ type: "refused", code, n: 5 });
    await pass(490);
    assert.deepEqual(moves(), [5]);
    await pass(10);
    assert.deepEqual(moves(), [5, 5]);
  });
}

test("a move waits out a pause without being late", async () => {
  link.send(MOVE);
  await receive({ type: "standing", paused: true });
  await receive({ type: "refused", code: "paused", n: 5 });
  await pass(1000);
  assert.deepEqual([moves(), heard.states], [[5], ["open"]]);
  await receive({ type: "standing" });
  assert.deepEqual(moves(), [5, 5]);
  assert.deepEqual(
    heard.statuses.map(({ paused }) => paused),
    [true, undefined],
  );
});

test("a move that the server disagrees with is dropped, and the true board fetched", async () => {
  link.send(MOVE);
  await receive({ type: "refused", code: "out_of_order", n: 5 });
  await pass(200);
  await receive({ type: "board", n: 7 });
  assert.deepEqual([moves(), heard.boards.at(-1)], [[], [7, false]]);
});

test("a tab that is turned away and closes its link stays away", async () => {
  await receive({ type: "refused", code: "taken_over", n: null });
  link.close();
  await cutAndReconnect();
  assert.deepEqual([heard.turnedAway, WebSocket.opened.length], [["taken_over"], 1]);
  assert.equal(link.report({ type: "hidden" }), false);
});

test("a binary message is a header and frames of any size", async () => {
  const header = Buffer.from('{"n":1}');
  const frames = deflateSync(Uint8Array.of(1, 2, 7, 8, 1, 1, 9));
  assert.deepEqual(await decode(Uint8Array.of(0, header.length, ...header, ...frames).buffer), {
    n: 1,
    frames: [
      { height: 1, width: 2, cells: Uint8Array.of(7, 8) },
      { height: 1, width: 1, cells: Uint8Array.of(9) },
    ],
  });
});
