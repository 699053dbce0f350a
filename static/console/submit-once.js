/** A double click must not send a form twice: the second answer would hide the first's success. */

const PATIENCE_MS = 3000;

addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  if (form.dataset.sending) event.preventDefault();
  form.dataset.sending = "yes";
  setTimeout(() => delete form.dataset.sending, PATIENCE_MS);
});
