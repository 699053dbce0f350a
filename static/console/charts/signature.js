/** Picks out the run nearest the pointer, and opens it on a click. A thin line is too hard to hit. */

const REACH = 14; // in the chart's own units

/** @typedef {{x: number, y: number}} Point */

/** @param {Point} at @param {Point} from @param {Point} to */
function distanceToSegment(at, from, to) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((at.x - from.x) * dx + (at.y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(1, Math.max(0, along));
  return Math.hypot(from.x + share * dx - at.x, from.y + share * dy - at.y);
}

/** Runs that ended on one level share a line, so a run's end counts for more. @param {Point} at @param {Point[]} corners */
function distanceToRun(at, corners) {
  const end = corners[corners.length - 1];
  const toLine = corners.slice(1).map((to, index) => distanceToSegment(at, corners[index], to));
  return Math.min(distanceToSegment(at, end, end) - 3, ...toLine);
}

/** @param {SVGSVGElement} svg */
function follow(svg) {
  const runs = [...svg.querySelectorAll("g")]
    .filter((group) => group.dataset.href)
    .map((group) => ({
      group,
      corners: [...(group.querySelector("polyline")?.points ?? [])].map(({ x, y }) => ({ x, y })),
    }));
  const picked = document.createElementNS("http://www.w3.org/2000/svg", "g");
  const tip = document.createElement("div");
  picked.classList.add("picked");
  tip.className = "tip";
  tip.hidden = true;
  svg.append(picked);
  svg.after(tip);

  /** @param {MouseEvent} event */
  function nearest(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      svg.getScreenCTM()?.inverse(),
    );
    let best,
      least = REACH;
    for (const { group, corners } of runs) {
      const distance = distanceToRun(at, corners);
      if (distance < least) [best, least] = [group, distance];
    }
    return best;
  }

  /** @param {MouseEvent} event @param {SVGGElement} [run] */
  function show(event, run) {
    picked.replaceChildren(...[...(run?.children ?? [])].map((mark) => mark.cloneNode()));
    svg.classList.toggle("pointing", Boolean(run));
    tip.hidden = !run;
    tip.textContent = run?.dataset.told ?? "";
    const box = svg.getBoundingClientRect();
    tip.style.left = `${Math.min(event.clientX - box.left + 12, box.width - tip.offsetWidth)}px`;
    tip.style.top = `${event.clientY - box.top - tip.offsetHeight - 10}px`;
  }

  svg.addEventListener("pointermove", (event) => show(event, nearest(event)));
  svg.addEventListener("pointerleave", (event) => show(event));
  svg.addEventListener("click", (event) => {
    const address = nearest(event)?.dataset.href;
    if (address) window.open(address, event.ctrlKey || event.metaKey ? "_blank" : "_self");
  });
}

const chart = document.querySelector("#signature .chart > svg");
if (chart instanceof SVGSVGElement) follow(chart);
