/** Grids, and what each edit makes of one. `kinds/tasks/environment.py` has the last word. */

/** @import { Frame as Grid } from "../player/protocol.js" */
/**
 * @typedef {{x: number, y: number}} Cell
 * @typedef {Cell & {width: number, height: number}} Area
 *
 * @typedef {{tool: "resize", height: number, width: number}
 *   | {tool: "stroke", colour: number, cells: number[][]}
 *   | {tool: "fill", x: number, y: number, colour: number}
 *   | {tool: "paste", x: number, y: number, rows: number[][]}
 *   | {tool: "copy_input"} | {tool: "clear"}} Change
 * @typedef {Change | {tool: "undo"} | {tool: "redo"}} Edit
 */

export const MAX_SIDE = 128;
export const MAX_CELLS = 64 * 64;

/**
 * @param {number} height
 * @param {number} width
 * @returns {Grid}
 */
export function blank(height, width) {
  return { height, width, cells: new Uint8Array(height * width) };
}

/**
 * @param {number[][]} rows
 * @returns {Grid}
 */
export function fromRows(rows) {
  return { height: rows.length, width: rows[0].length, cells: Uint8Array.from(rows.flat()) };
}

/**
 * @param {Grid} grid
 * @param {Area} area
 */
export function rowsOf(grid, { x, y, width, height } = wholeOf(grid)) {
  return Array.from({ length: height }, (_, row) => {
    const start = (y + row) * grid.width + x;
    return [...grid.cells.subarray(start, start + width)];
  });
}

/**
 * @param {Grid} grid
 * @returns {Area}
 */
export function wholeOf({ width, height }) {
  return { x: 0, y: 0, width, height };
}

/**
 * A long strip, which needs the whole width for its cells to be seen.
 * @param {Grid} grid
 */
export function isStrip({ width, height }) {
  return width > 30 && width >= 3 * height;
}

/**
 * @param {Grid} one
 * @param {Grid} other
 */
export function areSame(one, other) {
  const sameSize = one.height === other.height && one.width === other.width;
  return sameSize && one.cells.every((colour, index) => colour === other.cells[index]);
}

/**
 * @param {Grid} grid
 * @param {Cell} cell
 */
export function holds({ width, height }, { x, y }) {
  return x >= 0 && y >= 0 && x < width && y < height;
}

/**
 * @param {Grid} grid
 * @param {Cell} cell
 */
export function nearestIn({ width, height }, { x, y }) {
  return { x: Math.max(0, Math.min(x, width - 1)), y: Math.max(0, Math.min(y, height - 1)) };
}

/**
 * @param {Cell} one
 * @param {Cell} other
 * @returns {Area}
 */
export function areaBetween(one, other) {
  const [width, height] = [Math.abs(one.x - other.x) + 1, Math.abs(one.y - other.y) + 1];
  return { x: Math.min(one.x, other.x), y: Math.min(one.y, other.y), width, height };
}

/** @param {Area} area */
export function cellsIn({ x, y, width, height }) {
  return Array.from({ length: width * height }, (_, at) => [
    x + (at % width),
    y + Math.floor(at / width),
  ]);
}

/**
 * The cells after `from`, up to `to`. A quick pointer skips some, and a stroke must not.
 * @param {Cell} from
 * @param {Cell} to
 */
export function lineTo(from, to) {
  const length = Math.max(Math.abs(to.x - from.x), Math.abs(to.y - from.y));
  return Array.from({ length }, (_, index) => ({
    x: Math.round(from.x + ((to.x - from.x) * (index + 1)) / length),
    y: Math.round(from.y + ((to.y - from.y) * (index + 1)) / length),
  }));
}

/**
 * @param {Grid} grid
 * @param {Change} change
 * @param {Grid} input
 * @returns {Grid}
 */
export function changed(grid, change, input) {
  switch (change.tool) {
    case "resize":
      return pasted(blank(change.height, change.width), { x: 0, y: 0 }, rowsOf(grid));
    case "stroke":
      return painted(grid, change.cells, change.colour);
    case "fill":
      return painted(grid, joinedTo(grid, change), change.colour);
    case "paste":
      return pasted(grid, change, change.rows);
    case "copy_input":
      return input;
    case "clear":
      return blank(grid.height, grid.width);
  }
}

/**
 * @param {Grid} grid
 * @param {number[][]} places
 * @param {number} colour
 */
function painted(grid, places, colour) {
  const cells = grid.cells.slice();
  for (const [x, y] of places) if (holds(grid, { x, y })) cells[y * grid.width + x] = colour;
  return { ...grid, cells };
}

/**
 * @param {Grid} grid
 * @param {Cell} corner
 * @param {number[][]} rows
 */
function pasted(grid, corner, rows) {
  const cells = grid.cells.slice();
  rows.forEach((row, down) => {
    row.forEach((colour, across) => {
      const [x, y] = [corner.x + across, corner.y + down];
      if (holds(grid, { x, y })) cells[y * grid.width + x] = colour;
    });
  });
  return { ...grid, cells };
}

/**
 * The cells of one colour that are joined to this one by their sides.
 * @param {Grid} grid
 * @param {Cell} start
 */
function joinedTo(grid, start) {
  const colour = grid.cells[start.y * grid.width + start.x];
  /** @type {Map<number, number[]>} */
  const found = new Map();
  const frontier = [[start.x, start.y]];
  for (const [x, y] of frontier) {
    const index = y * grid.width + x;
    if (!holds(grid, { x, y }) || found.has(index) || grid.cells[index] !== colour) continue;
    found.set(index, [x, y]);
    frontier.push([x + 1, y], [x - 1, y], [x, y + 1], [x, y - 1]);
  }
  return [...found.values()];
}
