/** Mouse, pen and one finger on a grid. Two fingers are left to the browser, which zooms and pans. */

/** @import { Picture } from "./picture.js" */
/** @import { Side, Tools } from "./tools.js" */

/**
 * @param {Picture} picture
 * @param {Side} side
 * @param {Tools} tools
 */
export function wirePointer(picture, side, tools) {
  const { canvas } = picture;
  /** @type {number | null} */
  let held = null;
  const abandon = () => {
    if (held !== null) tools.cancel();
    held = null;
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary) return abandon();
    if (event.button !== 0) return;
    const before = tools.gridOn(side);
    // Leaving a size field resizes the grid, and then the press was aimed at another one.
    canvas.focus({ preventScroll: true });
    const { height, width } = tools.gridOn(side);
    if (height !== before.height || width !== before.width) return;
    held = event.pointerId;
    canvas.setPointerCapture(held);
    tools.press(side, picture.cellAt(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    const between = held === null ? [] : (event.getCoalescedEvents?.() ?? []);
    for (const point of [...between, event]) {
      const [cell, aim] = [picture.cellAt(point), tools.aim];
      if (aim?.side !== side || aim.cell.x !== cell.x || aim.cell.y !== cell.y)
        tools.moveTo(side, cell);
    }
  });
  canvas.addEventListener("pointerup", (event) => {
    if (event.pointerId !== held) return;
    held = null;
    tools.release();
  });
  canvas.addEventListener("pointercancel", abandon);
  canvas.addEventListener("pointerleave", () => tools.moveTo(side, null));
}
