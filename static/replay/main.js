/** Puts the replay viewer together. */

import { element, elements } from "../player/hud.js";
import { asksForInStep, goToAddress, keepAddress } from "./address.js";
import { chosenPace, wireControls } from "./controls.js";
import { Pane } from "./pane.js";
import { part } from "./parts.js";
import { Viewer } from "./viewer.js";

const query = new URLSearchParams(location.search);
const pieceSize = Number(element("viewer").dataset.pieceSize);
const panes = elements(".pane").map((root) => new Pane(root, pieceSize));
for (const { root } of panes) part(root, "retry").onclick = () => location.reload();

if ((await Promise.all(panes.map((pane) => pane.load()))).every(Boolean)) {
  const viewer = new Viewer(panes, chosenPace, panes.length === 1 || asksForInStep(query));
  wireControls(viewer);
  keepAddress(viewer);
  await goToAddress(viewer, query);
}
