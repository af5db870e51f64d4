// Shows the data that _page.py wrote. Unless hidden hands are shown, all that reaches the screen
// is what the chosen seat knew.
const data = JSON.parse(find(".onecard-review").dataset.review);
const slider = find(".slider");
const reveal = find(".reveal");
const chooser = find(".viewer");
const filter = find(".filter");

// Position i is the one before move i + 1 of the record.
for (const [index, position] of data.positions.entries()) {
  position.index = index;
  position.hands = { ...data.positions[index - 1]?.hands, ...position.hands };
}
const lastNumber = data.positions[data.positions.length - 2]?.number ?? 0;
for (const move of data.moves) data.positions[move.move - 1].verdict = move;

let viewer = null; // the chosen seat
let steps = []; // the positions that it can tell apart: another seat's keep is no step
let verdicts = []; // those that it may read, each with its `step` and the `number` that is shown
let current = 0;

const knows = (seat) => reveal.checked || seat === viewer;
const linesOf = (position) =>
  position.lines.map(([full, open, reader]) => (reveal.checked || (reader !== null && reader === viewer) ? full : open)).filter(Boolean);
const lastStep = () => steps.length - 1;
const mistakes = () => verdicts.filter((move) => move.isMistake);
const judgedSeats = () => data.seats.filter(knows);

const drawPosition = (position, verdict) => {
  const isLast = position.number === null;
  const focus = reveal.checked ? position.mover ?? viewer : viewer;
  const board = {
    ...position,
    hands: Object.fromEntries(Object.entries(position.hands).filter(([seat]) => knows(Number(seat)))),
    shown: position.shown[viewer] ?? {},
    mover: isLast && !reveal.checked ? null : position.mover, // it would show who drew a card that fits
  };
  const handCard = (card, isFirstCopy) => {
    const marked = { drawn: position.drawn, played: position.played, better: verdict?.bestCard === position.played ? null : verdict?.bestCard };
    const marks = Object.keys(marked).filter((mark) => isFirstCopy && focus === position.mover && marked[mark] === card);
    const node = cardNode(data.cards[card], marks.join(", "));
    node.classList.toggle("raised", marks.includes("played"));
    node.classList.toggle("better", marks.includes("better"));
    return node;
  };
  drawBoard(find(".felt"), board, { names: data.names, cards: data.cards, viewer, focus, handCard });
  find(".owner").textContent = focus === null ? "Choose your seat above to see your hand." : find(".hand").ariaLabel;
  find(".owner").hidden = focus !== null && find(".hand").hidden;
};

const show = (step) => {
  current = Math.min(Math.max(step, 0), lastStep());
  const position = steps[current];
  const verdict = knows(position.mover) ? position.verdict : undefined;
  const heading = current < lastStep() ? `Move ${position.number} of ${lastNumber}` : "The end of the record";
  const [first, ...others] = linesOf(position).map((line) => line.trim());
  find(".verdict h2").replaceChildren(...sentence(`${heading}: ${first}`));
  find(".judgement").textContent = verdict?.words ?? "";
  find(".told").replaceChildren(...paragraph(others));
  find(".verdict").classList.toggle("mistake", Boolean(verdict?.isMistake));
  drawPosition(position, verdict);
  slider.value = current;
  slider.ariaValueText = heading;
  const list = find(".choices");
  for (const row of list.querySelectorAll("tbody tr")) {
    row.ariaCurrent = Number(row.dataset.step) === current;
    const offset = row.ariaCurrent === "true" ? row.offsetTop - list.scrollTop : 40;
    if (offset < 40 || offset + row.offsetHeight > list.clientHeight) list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
  drawGraph();
  const place = new URLSearchParams({ move: current + 1, seat: chooser.value, hands: Number(reveal.checked) });
  clearTimeout(show.timer); // browsers limit how often the address may change
  show.timer = setTimeout(() => location.protocol === "about:" || history.replaceState(null, "", `#${place}`), 50);
};

// On a narrow screen the board lies above the graph and the list.
const jump = (step) => {
  show(step);
  const { top, bottom } = find(".game").getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) scrollBy(0, top);
};

// The text stays at the top of the screen. So stepping leaves the board where the reader has put it.
const stepTo = (step) => {
  if (find(".controls").getBoundingClientRect().top < 0) return jump(step);
  show(step);
  const { top, bottom } = find(".game").getBoundingClientRect();
  if (top > 0 && bottom > innerHeight) scrollBy(0, top);
};

const drawRows = () => {
  const isListed = (move) => !move.isForced && (!reveal.checked || ["", String(move.seat)].includes(filter.value));
  const rows = verdicts.filter(isListed).map((move) => {
    const cells = [move.number, data.names[move.seat], move.played, move.best, move.points + (move.isMistake ? " mistake" : "")];
    const row = element("tr", move.isMistake ? "mistake" : "", ...cells.map((cell) => element("td", "", String(cell))));
    Object.assign(row, { tabIndex: 0, onclick: () => jump(move.step) }).dataset.step = move.step;
    row.onkeydown = (event) => {
      const press = () => jump(move.step);
      const command = { Enter: press, " ": press, ArrowUp: () => row.previousSibling?.focus(), ArrowDown: () => row.nextSibling?.focus() }[event.key];
      if (command) event.preventDefault();
      command?.();
    };
    return row;
  });
  find("tbody").replaceChildren(...rows);
};

// After a change of the seat, or of what is hidden. The board stays at the same place in the game.
const changeViewpoint = () => {
  const index = steps[current]?.index ?? 0;
  viewer = chooser.value === "" ? null : Number(chooser.value);
  chooser.classList.toggle("unchosen", viewer === null);
  steps = data.positions.filter((position) => linesOf(position).length);
  verdicts = steps.flatMap(({ verdict, number }, step) => (verdict && knows(verdict.seat) ? [{ ...verdict, step, number }] : []));
  slider.max = lastStep();

  const totals = judgedSeats().map((seat) => data.totals[seat]);
  const absent = "Choose your seat to see your moves judged.";
  find(".totals").replaceChildren(...(totals.length ? totals : [absent]).map((words) => element("li", "", words)));
  const [worst] = mistakes().sort((one, other) => other.givenUp - one.givenUp);
  Object.assign(find(".worst"), { hidden: !worst, onclick: () => jump(worst.step) }).textContent = worst
    ? `The largest mistake is move ${worst.number}: ${data.names[worst.seat]} chose ${worst.played}, and ${worst.best} wins ${(100 * worst.givenUp).toFixed(1)} points more.`
    : "";
  if (totals.length && !worst) find(".totals").append(element("li", "", "No move was clearly worse than the best."));
  find("[data-go=mistake]").disabled = !worst;

  const entries = judgedSeats().map((seat) => {
    const entry = element("li", "");
    shape(shape(entry, "svg", {}), "polyline", { ...strokeOf(seat), points: "0,5 30,5" });
    entry.append(data.names[seat]);
    return entry;
  });
  find(".legend").replaceChildren(...entries, worst ? element("li", "mistake", "\u25bc mistake") : "");
  find(".filtering").hidden = judgedSeats().length < 2;
  drawRows();
  show(steps.findIndex((position) => position.index >= index));
};

const readAddress = () => {
  const place = new URLSearchParams(location.hash.slice(1));
  chooser.value = place.get("seat") ?? (data.seats.length === 1 ? data.seats[0] : "");
  reveal.checked = place.get("hands") === "1";
  changeViewpoint();
  show((parseInt(place.get("move")) || 1) - 1);
};

const commands = {
  first: () => stepTo(0),
  back: () => stepTo(current - 1),
  next: () => stepTo(current + 1),
  last: () => stepTo(lastStep()),
  mistake: () => mistakes().length && stepTo((mistakes().find((move) => move.step > current) ?? mistakes()[0]).step),
  hands: () => reveal.click(),
};
const KEYS = { home: "first", arrowleft: "back", arrowright: "next", end: "last", m: "mistake", h: "hands" };

addEventListener("keydown", (event) => {
  const command = commands[KEYS[event.key.toLowerCase()]];
  if (!command || event.ctrlKey || event.altKey || event.metaKey || event.target.tagName === "SELECT") return;
  event.preventDefault();
  command();
});
for (const button of document.querySelectorAll("[data-go]")) button.onclick = commands[button.dataset.go];
slider.oninput = () => show(Number(slider.value));
reveal.onchange = chooser.onchange = changeViewpoint;
filter.onchange = () => {
  drawRows();
  show(current);
};
graph.onclick = (event) => {
  const x = event.clientX - graph.getBoundingClientRect().left - MARGIN.left;
  jump(Number(event.target.dataset.step ?? Math.round((x / plotWidth()) * lastStep())));
};
for (const list of [chooser, filter]) list.append(...data.seats.map((seat) => new Option(data.names[seat], seat)));
if (data.links) {
  find(".back").href = data.links.back;
  find(".save").href = data.links.record;
  find(".command code").textContent = data.links.command;
  for (const part of [".back", ".save", ".command"]) find(part).hidden = false;
}
addEventListener("hashchange", readAddress);
readAddress();
new ResizeObserver(drawGraph).observe(graph);
