/** What an agent sent with an action. It is any JSON at all, and is only ever shown as text. */

import { html } from "./parts.js";

/**
 * @param {HTMLElement} box
 * @param {string} [sent] As JSON.
 */
export function showReasoning(box, sent) {
  box.replaceChildren(sent ? drawn(parsed(sent)) : html("p", { class: "quiet" }, "None was sent."));
  box.scrollTop = 0;
}

/** The toolkit sends its dictionary as JSON within a string. @param {string} sent */
function parsed(sent) {
  const value = JSON.parse(sent);
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

/** @param {unknown} value */
function drawn(value) {
  if (!value || typeof value !== "object" || Array.isArray(value))
    return html("p", {}, written(value));
  const fields = Object.entries(value);
  return html(
    "dl",
    {},
    ...fields.flatMap(([name, each]) => [html("dt", {}, name), html("dd", {}, written(each))]),
  );
}

/** @param {unknown} value */
function written(value) {
  if (typeof value === "string") return value;
  const compact = JSON.stringify(value);
  return html("code", {}, compact.length > 120 ? JSON.stringify(value, null, 2) : compact);
}
