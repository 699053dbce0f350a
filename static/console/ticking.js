/** Keeps a list's tick boxes, their count and the bulk buttons in step. */

const form = document.getElementById("ticking");
const wholePage = document.getElementById("whole-page");
const everyone = form?.querySelector("[name=all_matching]");
const tally = form?.querySelector("output");

if (
  form &&
  tally &&
  wholePage instanceof HTMLInputElement &&
  everyone instanceof HTMLInputElement
) {
  const boxes = [...form.querySelectorAll("input")].filter((box) => box.name === "participants");
  const hint = tally.value;

  const show = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    wholePage.checked = ticked === boxes.length;
    wholePage.indeterminate = ticked > 0 && !wholePage.checked;
    if (!wholePage.checked) everyone.checked = false;
    tally.value = ticked ? `${everyone.checked ? everyone.dataset.total : ticked} chosen` : hint;
    for (const button of form.querySelectorAll("button")) button.disabled = !ticked;
  };

  form.addEventListener("change", ({ target }) => {
    const master = [wholePage, everyone].find((box) => box === target);
    if (master) for (const box of boxes) box.checked = master.checked;
    show();
  });
  addEventListener("pageshow", show); // going back restores the ticks
  wholePage.hidden = false;
  show();
}
