/** Saves a chart as PNG. The browser paints the SVG download, since it has fonts and a server may not. */

const SCALE = 3; // about 300 dots an inch at the width of a page
const LONGEST_SIDE = 16_000; // browsers refuse larger canvases

/** @param {string} svg @returns {Promise<Blob>} */
async function painted(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`; // the CSP allows no blob: image
  await image.decode();
  const scale = Math.min(SCALE, LONGEST_SIDE / image.height);
  const canvas = new OffscreenCanvas(
    Math.round(image.width * scale),
    Math.round(image.height * scale),
  );
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/png" });
}

/** @param {string} address */
async function save(address) {
  const response = await fetch(address);
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.+)\.svg"/)?.[1];
  if (!name) throw new Error("the answer is not a chart");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await painted(await response.text()));
  link.download = `${name}.png`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const failure = document.createElement("p");
failure.className = "note warn";
failure.setAttribute("role", "alert");
failure.textContent = "The picture could not be made. Reload the page, and try again.";

// On the document, because the overview's charts may arrive after this has run.
document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement && target.dataset.png)) return;
  failure.remove();
  try {
    await save(target.dataset.png);
  } catch {
    target.after(failure);
  }
});
