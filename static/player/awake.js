/** A page that is frozen, as on a locked phone, cannot keep up its pulse, so the server stops its clock. */

const LONGEST_GAP_MS = 1000; // about what the server charges of a silence

let lookedAt = performance.now();
let frozenFor = 0;

/** Like `performance.now`, less the time for which the page was frozen. The link calls it on every tick. */
export function awakeNow() {
  const now = performance.now();
  frozenFor += Math.max(0, now - lookedAt - LONGEST_GAP_MS);
  lookedAt = now;
  return now - frozenFor;
}
