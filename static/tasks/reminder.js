/** Draws the examples on a page that has no editor. */

import { elements } from "../player/hud.js";
import { wantsPatterns } from "../player/patterns.js";
import { Examples } from "./examples.js";

for (const list of elements(".examples")) new Examples(list).patterns = wantsPatterns();
