/** Keeps half-written text through a reload: in this tab alone, and only until it is sent. */

/**
 * @param {HTMLTextAreaElement} field
 * @param {string} subject What the text is about, where one address serves several.
 */
export function keepUnsent(field, subject = "") {
  const key = `unsent ${location.pathname} ${field.id} ${subject}`;
  const isUntouched = field.value === field.defaultValue; // typing can begin before this has loaded
  if (isUntouched) field.value = sessionStorage.getItem(key) ?? field.value;
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  // On the document, so as to come after a script that sends the form itself and then resets it.
  for (const ending of ["submit", "reset"]) {
    document.addEventListener(ending, (event) => {
      if (event.target === field.form && !event.defaultPrevented) sessionStorage.removeItem(key);
    });
  }
}
