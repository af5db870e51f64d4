// Playing by keyboard. Once a key is pressed, something in view always has the focus.
const usesKeyboard = () => document.body.classList.contains("keys");
const isShown = (node) => node.offsetParent !== null;
const choices = () => [...document.querySelectorAll(".hand .raised, #moves > *, #round-end button")].filter(isShown);

// Runs `redraw`, which replaces nodes. The focus stays on the node with the same `data-key`, unless
// `isNewTurn`, or else goes to the first move.
const keepingFocus = (isNewTurn, redraw) => {
  const key = document.activeElement.dataset.key;
  redraw();
  if (!usesKeyboard() || find("dialog[open]") || find("#room").hidden) return;
  const active = document.activeElement;
  const isElsewhere = active !== document.body && active !== find("#status") && isShown(active);
  if (isElsewhere && !isNewTurn) return;
  const same = [...document.querySelectorAll("[data-key]")].find((node) => !isNewTurn && node.dataset.key === key);
  (same ?? choices()[0] ?? find("#status")).focus();
};

const moveFocus = (step) => {
  const all = choices();
  const index = all.indexOf(document.activeElement);
  const fromOutside = step > 0 ? 0 : all.length - 1;
  all[index < 0 ? fromOutside : (index + step + all.length) % all.length]?.focus();
};

addEventListener("pointerdown", () => document.body.classList.remove("keys"));
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // a held key is one move
  // The keys of a phone's screen are no sign that the game will be played by keyboard.
  if (event.target.closest("input") && matchMedia("(pointer: coarse)").matches) return;
  document.body.classList.add("keys");
  if (event.altKey || event.target.closest("form, dialog, input")) return;
  if (event.key === "ArrowLeft") moveFocus(-1);
  if (event.key === "ArrowRight") moveFocus(1);
  if (event.key === "Escape") closeColours();
});
