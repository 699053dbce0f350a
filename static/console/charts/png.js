/** Saves a chart as PNG. The browser paints the SVG download, since it has fonts and a server may not. */

const SCREEN_DPI = 96; // at which browsers measure a millimetre
const DPI = { page: 3 * SCREEN_DPI, journal: 600 };
const LONGEST_SIDE = 16_000; // browsers refuse larger canvases
const HEADER_END = 33; // a PNG's signature and first chunk

/** @param {Uint8Array} bytes */
function crc32(bytes) {
  let sum = ~0;
  for (const byte of bytes) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum;
}

/** A canvas does not state its resolution, without which a PNG has no size on paper.
 * @param {Blob} png @param {number} dpi */
function withResolution(png, dpi) {
  const chunk = new Uint8Array(21);
  const fields = new DataView(chunk.buffer);
  fields.setUint32(0, 9);
  chunk.set(new TextEncoder().encode("pHYs"), 4);
  for (const at of [8, 12]) fields.setUint32(at, Math.round(dpi / 0.0254));
  fields.setUint8(16, 1); // those are dots a metre
  fields.setInt32(17, crc32(chunk.subarray(4, 17)));
  return new Blob([png.slice(0, HEADER_END), chunk, png.slice(HEADER_END)], { type: png.type });
}

/** @param {string} svg @param {number} dpi @returns {Promise<Blob>} */
async function painted(svg, dpi) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`; // the CSP allows no blob: image
  await image.decode();
  // The image's own size is in whole pixels, which is too coarse.
  const root = new DOMParser().parseFromString(svg, "image/svg+xml").querySelector("svg");
  if (!root) throw new Error("the answer is not SVG");
  const [width, height] = [root.width.baseVal.value, root.height.baseVal.value];
  const scale = Math.min(dpi / SCREEN_DPI, LONGEST_SIDE / height);
  const canvas = new OffscreenCanvas(Math.round(width * scale), Math.round(height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return withResolution(await canvas.convertToBlob({ type: "image/png" }), scale * SCREEN_DPI);
}

/** @param {HTMLFormElement} form */
async function save(form) {
  const address = new URL(form.action);
  for (const [name, value] of new FormData(form)) address.searchParams.set(name, String(value));
  const dpi = address.searchParams.get("width") ? DPI.journal : DPI.page;
  const response = await fetch(address);
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.+)\.svg"/)?.[1];
  if (!name) throw new Error("the answer is not a chart");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await painted(await response.text(), dpi));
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
  if (!(target instanceof HTMLButtonElement && target.form && "png" in target.dataset)) return;
  failure.remove();
  try {
    await save(target.form);
  } catch {
    target.form.after(failure);
  }
});
