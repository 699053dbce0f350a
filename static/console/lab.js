/** Keeps a proctor's page live. Only parts that changed are swapped, with their typing and focus. */

import { keepUnsent } from "../site/unsent.js";

const INTERVAL_MS = 2000;
const FAILURES_BEFORE_WARNING = 3;

/** @param {ParentNode} page */
function liveParts(page) {
  return [...page.querySelectorAll("[data-live]")];
}

/** @param {Element} part Its markup, less the form token, which differs on every load. */
function fingerprint(part) {
  return part.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement?.id : "";
  old.replaceWith(fresh);
  for (const field of old.querySelectorAll("input[id], select[id]")) {
    const twin = document.getElementById(field.id);
    if (field instanceof HTMLInputElement) twin?.replaceWith(field);
    else if (field instanceof HTMLSelectElement && twin instanceof HTMLSelectElement) {
      twin.value = field.value;
    }
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

let failures = 0;

async function refresh() {
  try {
    const signal = AbortSignal.timeout(5 * INTERVAL_MS);
    const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, signal });
    if (!response.ok || response.redirected) throw new Error("This page is no longer open to us.");
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const fresh of liveParts(page)) {
      const old = document.getElementById(fresh.id);
      if (old && fingerprint(old) !== fingerprint(fresh)) swap(old, fresh);
    }
    failures = 0;
  } catch {
    failures += 1;
  }
  document.getElementById("stale")?.toggleAttribute("hidden", failures < FAILURES_BEFORE_WARNING);
  setTimeout(refresh, INTERVAL_MS);
}

// Pausing one seat loads the page again, which must not cost a note that is half written.
const note = document.querySelector("textarea");
if (note) keepUnsent(note);

document.querySelector("[data-prints]")?.addEventListener("click", () => print());
if (liveParts(document).length) setTimeout(refresh, INTERVAL_MS);
