/** What a press, a drag and a release do with each tool, whether by pointer or by keys. */

import {
  areaBetween,
  cellsIn,
  changed,
  holds,
  lineTo,
  nearestIn,
  rowsOf,
  wholeOf,
} from "./grid.js";

/** @import { Attempt } from "./attempt.js" */
/** @import { Area, Cell, Change } from "./grid.js" */
/** @typedef {"input" | "output"} Side */
/** @typedef {"paint" | "fill" | "select" | "paste"} Tool */
/** @typedef {{side: Side, tool: Tool, path: Cell[]}} Gesture */

/** It fires `change` whenever there is something new to draw. */
export class Tools extends EventTarget {
  /** @type {Tool} */
  tool = "paint";
  colour = 1;
  /** @type {{side: Side, area: Area} | null} */
  selection = null;
  /** @type {number[][] | null} */
  clipboard = null;
  /** @type {{side: Side, cell: Cell} | null} The cell under the pointer or the keys' cursor. */
  aim = null;
  /** @type {Gesture | null} */
  #gesture = null;
  #attempt;

  /** @param {Attempt} attempt */
  constructor(attempt) {
    super();
    this.#attempt = attempt;
    attempt.addEventListener("change", () => this.#keepWithinGrids());
    attempt.addEventListener("news", () => (this.selection = null));
  }

  /** @param {Side} side */
  gridOn(side) {
    return this.#attempt.draft[side];
  }

  /**
   * A grid with the stroke that is under way, or with what a paste would put there.
   * @param {Side} side
   */
  viewOf(side) {
    const [grid, aim] = [this.gridOn(side), this.aim?.side === side ? this.aim.cell : null];
    const gesture =
      this.#gesture ??
      (aim && this.tool === "paste" ? { side, tool: this.tool, path: [aim] } : null);
    const change = side === "output" && gesture ? this.#changeBy(gesture) : null;
    const outlines = this.selection?.side === side ? [this.selection.area] : [];
    const rows = change?.tool === "paste" ? change.rows : [[this.colour]];
    if (aim) outlines.push({ ...aim, width: rows[0].length, height: rows.length });
    return { grid: change ? changed(grid, change, grid) : grid, outlines };
  }

  /** @param {Tool} tool */
  choose(tool) {
    if (tool === "paste" && !this.clipboard) return;
    this.release();
    this.tool = tool;
    if (tool !== "select") this.selection = null;
    this.#announce();
  }

  /** @param {number} colour It also paints what is selected in the output. */
  chooseColour(colour) {
    this.release();
    this.colour = colour;
    if (this.selection?.side === "output") this.paintSelection(colour);
    else if (this.tool !== "fill") this.choose("paint");
    this.#announce();
  }

  /** @param {number} colour */
  paintSelection(colour) {
    if (this.selection?.side !== "output") return;
    this.#attempt.edit({ tool: "stroke", colour, cells: cellsIn(this.selection.area) });
  }

  /**
   * @param {Side} side
   * @param {Area} area
   */
  select(side, area = wholeOf(this.gridOn(side))) {
    this.selection = { side, area };
    this.#announce();
  }

  /** Copy the selection, and be ready to place it. */
  copy() {
    if (!this.selection) return;
    this.clipboard = rowsOf(this.gridOn(this.selection.side), this.selection.area);
    this.choose("paste");
  }

  /**
   * The test input cannot be changed, so on it every tool selects.
   * @param {Side} side
   * @param {Cell} cell
   */
  press(side, cell) {
    if (!this.#attempt.takesInput || this.#gesture) return;
    this.selection = null;
    this.#gesture = { side, tool: side === "input" ? "select" : this.tool, path: [cell] };
    this.moveTo(side, cell);
  }

  /**
   * @param {Side} side
   * @param {Cell | null} cell Null once nothing points at the grid.
   */
  moveTo(side, cell) {
    const [grid, gesture] = [this.gridOn(side), this.#gesture];
    if (!cell && this.aim?.side !== side) return;
    this.aim = cell && holds(grid, cell) ? { side, cell } : null;
    if (cell && gesture?.side === side) {
      const { path } = gesture;
      path.push(...lineTo(path[path.length - 1], cell));
      if (gesture.tool === "select") {
        this.selection = {
          side,
          area: areaBetween(nearestIn(grid, path[0]), nearestIn(grid, cell)),
        };
      }
    }
    this.#announce();
  }

  release() {
    const change = this.#gesture && this.#changeBy(this.#gesture);
    this.#gesture = null;
    if (change) this.#attempt.edit(change, true);
    this.#announce();
  }

  /** Drop the gesture that is under way, or else the selection, or else the paste. */
  cancel() {
    if (this.#gesture) this.#gesture = null;
    else if (this.selection) this.selection = null;
    else if (this.tool === "paste") this.tool = "paint";
    this.#announce();
  }

  /**
   * @param {Gesture} gesture
   * @returns {Change | null}
   */
  #changeBy({ side, tool, path }) {
    const [grid, colour, last] = [this.gridOn(side), this.colour, path[path.length - 1]];
    if (tool === "paint") {
      const cells = new Map(
        path.filter((cell) => holds(grid, cell)).map(({ x, y }) => [`${x} ${y}`, [x, y]]),
      );
      return cells.size ? { tool: "stroke", colour, cells: [...cells.values()] } : null;
    }
    if (!holds(grid, last)) return null;
    if (tool === "fill") return { tool, ...last, colour };
    return tool === "paste" && this.clipboard ? { tool, ...last, rows: this.clipboard } : null;
  }

  #keepWithinGrids() {
    if (!this.#attempt.takesWorkInHand) this.#gesture = null;
    if (this.aim && !holds(this.gridOn(this.aim.side), this.aim.cell)) this.aim = null;
    if (this.selection) {
      const { x, y, width, height } = this.selection.area;
      if (!holds(this.gridOn(this.selection.side), { x: x + width - 1, y: y + height - 1 }))
        this.selection = null;
    }
    this.#announce();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}
