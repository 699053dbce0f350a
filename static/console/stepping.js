/** A run's slider shows the board after each action. */

const slider = document.getElementById("at");
const board = document.getElementById("board");
const number = document.querySelector("#stepping output");

if (slider instanceof HTMLInputElement && board instanceof HTMLImageElement && number) {
  // One picture at a time, so that a drag across a long run does not flood the server.
  const follow = () => {
    const wanted = board.src.replace(/\d+\.png$/, `${slider.value}.png`);
    if (board.complete && wanted !== board.src) board.src = wanted;
  };
  board.addEventListener("load", follow);
  slider.addEventListener("input", () => {
    number.textContent = slider.value;
    follow();
  });
}
