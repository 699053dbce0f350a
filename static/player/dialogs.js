/** The dialogs for giving up and for reporting a problem. */

import { keepUnsent } from "../site/unsent.js";
import { element, elements } from "./hud.js";

const TOAST_MS = 5000;

/** @param {() => void} onClosed */
export function wireDialogs(onClosed) {
  for (const dialog of document.querySelectorAll("dialog")) {
    for (const button of elements(`[data-opens="${dialog.id}"]`)) {
      button.addEventListener("click", () => dialog.showModal());
    }
    dialog.querySelector("[data-closes]")?.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", onClosed);
    for (const field of dialog.querySelectorAll("textarea"))
      keepUnsent(field, elements("[data-run]")[0].dataset.run);
    const form = dialog.querySelector("form");
    if (!form?.dataset.sent) continue;
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (await sendInPlace(form)) dialog.close();
    });
  }
}

/**
 * Send a form without leaving the game. If that fails, what was typed stays in it.
 * @param {HTMLFormElement} form
 */
async function sendInPlace(form) {
  const problem = /** @type {HTMLElement} */ (form.querySelector(".error"));
  form.inert = true;
  try {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form) });
    problem.textContent = (await response.json()).error ?? "";
  } catch {
    problem.textContent = form.dataset.failed ?? "";
  }
  form.inert = false;
  if (problem.textContent) return false;
  form.reset();
  element("toast").textContent = form.dataset.sent ?? "";
  setTimeout(() => (element("toast").textContent = ""), TOAST_MS);
  return true;
}
