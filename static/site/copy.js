/** A button with `data-copy="id"` copies that element's text. */

const CONFIRMATION_MS = 1500;

for (const button of document.querySelectorAll("button")) {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) continue;
  const label = button.textContent;
  button.addEventListener("click", async () => {
    // Selected as well, because a page served without HTTPS has no clipboard.
    getSelection()?.selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
    } catch {
      if (!document.execCommand("copy")) return;
    }
    button.textContent = button.dataset.copied ?? label;
    setTimeout(() => (button.textContent = label), CONFIRMATION_MS);
  });
}
