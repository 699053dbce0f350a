/**
 * While `#live` has `data-refresh`, fetch the page again and bring that part up to date in place.
 * The attribute's value, if it has one, is the number of seconds between rounds.
 */

const DEFAULT_SECONDS = 2;
const TIMEOUT_MS = 10_000;

const warning = document.createElement("p");
warning.className = "note warn";
warning.setAttribute("role", "alert");
let freshAt = new Date();

/**
 * Make `old` look like `fresh`, keeping every node that can be kept, and so focus and selection.
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the reader opened it
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const unused = new Set(old.childNodes);
  const children = [...fresh.childNodes].map((child) => {
    const twin = [...unused].find((each) => keyOf(each) === keyOf(child));
    if (!twin) return child;
    unused.delete(twin);
    patch(twin, child);
    return twin;
  });
  for (const child of unused) child.remove();
  children.forEach((child, index) => {
    const there = old.childNodes[index] ?? null;
    if (there !== child) old.insertBefore(child, there);
  });
}

/** A row with an id is never reused for another. @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/** @param {HTMLElement} live @param {string} trouble */
function warn(live, trouble) {
  const text = `${trouble} What you see is from ${freshAt.toISOString().slice(11, 19)} UTC.`;
  if (warning.textContent !== text) warning.textContent = text;
  if (!warning.isConnected) live.before(warning);
}

/** @param {HTMLElement} live */
async function refresh(live) {
  let response, html;
  try {
    response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    html = await response.text();
  } catch {
    return warn(live, "The link to the server is lost. This page keeps trying.");
  }
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
  if (response.status >= 500)
    return warn(live, "The server is in trouble. This page keeps trying.");
  if (!fresh) return warn(live, "You are signed out, or may no longer see this page. Reload it.");
  const focused = document.activeElement;
  patch(live, fresh);
  // A row that has moved has lost the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  freshAt = new Date();
  warning.remove();
}

async function keepUp() {
  const live = document.getElementById("live");
  while (live?.hasAttribute("data-refresh")) {
    const seconds = Number(live.dataset.refresh) || DEFAULT_SECONDS;
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (document.hidden) {
      await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    }
    await refresh(live);
  }
}

keepUp();
