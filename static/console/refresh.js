/** While `#live` has `data-refresh`, a job is at work: fetch the page again and swap that part. */

const INTERVAL_MS = 2000;

async function refresh() {
  const current = document.getElementById("live");
  if (!current?.hasAttribute("data-refresh")) return;
  try {
    const html = await (await fetch(location.href)).text();
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
    if (fresh && !fresh.isEqualNode(current)) current.replaceWith(fresh);
  } catch {
    // The server is away. The next round will find it.
  }
  setTimeout(refresh, INTERVAL_MS);
}

setTimeout(refresh, INTERVAL_MS);
