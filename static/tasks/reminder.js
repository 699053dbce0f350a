/** The page that asks for the rule after a task: its examples, and its text. */

import { elements } from "../player/hud.js";
import { wantsPatterns } from "../player/patterns.js";
import { keepUnsent } from "../site/unsent.js";
import { Examples } from "./examples.js";

for (const list of elements(".examples")) new Examples(list).patterns = wantsPatterns();
for (const field of document.querySelectorAll("textarea")) keepUnsent(field, field.form?.run.value);
