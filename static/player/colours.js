/** The sixteen colours, and a mark for each one that is not a grey. */

export const PALETTE = [
  ...["#FFFFFF", "#CCCCCC", "#999999", "#666666", "#333333", "#000000", "#E53AA3", "#FF7BCC"],
  ...["#F93C31", "#1E93FF", "#88D8F1", "#FFDC00", "#FF851B", "#921231", "#4FCC30", "#A356D6"],
];

// The six greys differ in lightness, which everyone can see, so they stay plain.
/** @type {Record<number, string>} */
const MARKS = {
  6: "#.... .#... ..#.. ...#. ....#",
  7: "..... ..... ..#.. ..... .....",
  8: "#...# .#.#. ..#.. .#.#. #...#",
  9: "..... ..... ##### ..... .....",
  10: "..#.. ..#.. ..#.. ..#.. ..#..",
  11: "..... .###. .#.#. .###. .....",
  12: "....# ...#. ..#.. .#... #....",
  13: "..#.. ..#.. ##### ..#.. ..#..",
  14: "..... .#.#. ..... .#.#. .....",
  15: "..... .###. .###. .###. .....",
};
const MARK_SIZE = 5;

/** @typedef {{palette: string[], marks: Record<number, string>, lightMarkOn: number[]}} Scheme */
/** @type {Scheme} */
const GAME_COLOURS = { palette: PALETTE, marks: MARKS, lightMarkOn: [13, 15] };

/**
 * One cell of each colour with its mark, side by side.
 * @param {number} cell A cell's side, in device pixels.
 * @param {Scheme} scheme
 * @returns {HTMLCanvasElement}
 */
export function patternTiles(cell, { palette, marks, lightMarkOn } = GAME_COLOURS) {
  const tiles = Object.assign(document.createElement("canvas"), {
    width: cell * palette.length,
    height: cell,
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (tiles.getContext("2d"));
  /** @param {number} index */
  const edge = (index) => Math.round((index * cell) / MARK_SIZE);
  palette.forEach((colour, value) => {
    pen.fillStyle = colour;
    pen.fillRect(value * cell, 0, cell, cell);
    pen.fillStyle = lightMarkOn.includes(value) ? "#FFFFFF90" : "#00000070";
    marks[value]?.split(" ").forEach((row, y) => {
      [...row].forEach((dot, x) => {
        if (dot !== "#") return;
        pen.fillRect(value * cell + edge(x), edge(y), edge(x + 1) - edge(x), edge(y + 1) - edge(y));
      });
    });
  });
  return tiles;
}
