/** Refuses too many or too large files before they are sent, and says when they are on their way. */

/** @param {HTMLInputElement} input */
function objectionTo(input) {
  const files = [...(input.files ?? [])];
  const { maxFiles, maxBytes, tooMany = "", tooLarge = "" } = input.dataset;
  if (files.length > Number(maxFiles)) return tooMany;
  return files.reduce((sum, file) => sum + file.size, 0) > Number(maxBytes) ? tooLarge : "";
}

/** @param {boolean} isSending */
function showSending(isSending) {
  for (const note of document.querySelectorAll("[data-while-sending]")) {
    note.toggleAttribute("hidden", !isSending);
  }
}

addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || target.type !== "file") return;
  target.setCustomValidity(objectionTo(target));
  target.reportValidity();
});
addEventListener("submit", () => showSending(true));
addEventListener("pageshow", () => showSending(false));
