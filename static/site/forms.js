/** The server does a form once however often it is sent. This tells it when one is meant anew. */

/** @type {FormDataEntryValue | undefined} */
let firstToken;
let round = 0;

addEventListener("formdata", (event) => {
  const { formData, target } = /** @type {FormDataEvent} */ (event);
  const token = formData.get("csrfmiddlewaretoken");
  if (!token) return;
  // A live page gets new tokens as it refreshes, even between two clicks.
  firstToken ??= token;
  formData.set("csrfmiddlewaretoken", firstToken);
  if (round) formData.set("round", String(round));
  if (target instanceof HTMLFormElement && target.target) round += 1; // its answer is another tab
});
addEventListener("reset", () => (round += 1));
addEventListener("pageshow", (event) => (round += Number(event.persisted)));

// The next page can load so quickly that a double click's second half lands on its button.
addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("button");
  if (event.detail > 1 && button && button.type === "submit" && button.form) event.preventDefault();
});
