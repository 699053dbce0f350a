/** The switch for patterns on colours. Its setting follows the player from page to page. */

import { element } from "./hud.js";

export function wantsPatterns() {
  return document.cookie.includes("study_patterns=true");
}

/**
 * @param {(on: boolean) => void} apply
 * @param {() => void} onClicked After a mouse click. Keyboard users keep their place.
 */
export function wirePatterns(apply, onClicked = () => {}) {
  const toggle = /** @type {HTMLInputElement} */ (element("patterns"));
  toggle.checked = wantsPatterns();
  apply(toggle.checked);
  toggle.addEventListener("change", () => {
    apply(toggle.checked);
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store needs HTTPS and a new browser
    document.cookie = `study_patterns=${toggle.checked}; path=/; samesite=lax`;
    if (!toggle.matches(":focus-visible")) onClicked();
  });
}
