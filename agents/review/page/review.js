// Shows the data that _page.py wrote. Unless hidden hands are shown, all that reaches the screen
// is what the chosen seat knew.
const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find(".onecard-review").dataset.review);
const [slider, reveal, chooser, filter, graph] = [".slider", ".reveal", ".viewer", ".filter", ".graph"].map(find);
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#8a4fb5", "#56b4e9", "#7a5230", "#cc79a7", "#555555", "#8c9a00", "#101060"];
const DASHES = ["none", "7 3", "2 3", "9 3 2 3"];
const MARGIN = { left: 40, right: 12, top: 12, bottom: 24 };

// Position i is the one before move i + 1 of the record.
data.positions.reduce((hands, position) => (position.hands = { ...hands, ...position.hands }), {});
for (const move of data.moves) data.positions[move.move - 1].verdict = move;

let viewer = null; // the chosen seat
let steps = []; // the positions that it can tell apart: another seat's keep is no step
let verdicts = []; // those that it may read, each with its `step`
let current = 0;

const knows = (seat) => reveal.checked || seat === viewer;
const linesOf = (position) =>
  position.lines.map(([full, open, reader]) => (reveal.checked || (reader !== null && reader === viewer) ? full : open)).filter(Boolean);
const lastStep = () => steps.length - 1;
const mistakes = () => verdicts.filter((move) => move.isMistake);
const judgedSeats = () => data.seats.filter(knows);

const shape = (parent, tag, attributes, ...children) => {
  const node = document.createElementNS(graph.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return parent.appendChild(node);
};
const strokeOf = (seat) => ({
  stroke: COLOURS[seat % COLOURS.length],
  "stroke-dasharray": DASHES[(seat + Math.floor(seat / 20)) % DASHES.length],
});
const plotWidth = () => graph.clientWidth - MARGIN.left - MARGIN.right;
const xOf = (step) => MARGIN.left + (plotWidth() * step) / Math.max(lastStep(), 1);
const yOf = (chance) => MARGIN.top + (graph.clientHeight - MARGIN.top - MARGIN.bottom) * (1 - chance);

const drawGraph = () => {
  graph.replaceChildren();
  for (const chance of [0, 0.25, 0.5, 0.75, 1]) {
    const y = yOf(chance);
    shape(graph, "line", { class: "grid", x1: xOf(0), x2: MARGIN.left + plotWidth(), y1: y, y2: y });
    shape(graph, "text", { x: MARGIN.left - 6, y: y + 4, "text-anchor": "end" }, `${100 * chance}%`);
  }
  const gap = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].find((moves) => xOf(moves) - xOf(0) > 44) ?? 2000;
  shape(graph, "text", { x: 0, y: yOf(0) + 18 }, "move");
  for (let move = gap; move <= lastStep(); move += gap) {
    shape(graph, "text", { x: xOf(move - 1), y: yOf(0) + 18, "text-anchor": "middle" }, String(move));
  }
  for (const seat of judgedSeats()) {
    const points = verdicts.filter((move) => move.seat === seat).map((move) => [move.step, move.chance]);
    if (data.results) points.push([lastStep(), data.results[seat]]);
    const places = points.map(([step, chance]) => [xOf(step), yOf(chance)]);
    shape(graph, "polyline", { ...strokeOf(seat), points: places.join(" ") });
    for (const [cx, cy] of places.length > 100 ? [] : places) shape(graph, "circle", { cx, cy, r: 2, fill: strokeOf(seat).stroke });
  }
  for (const move of mistakes()) {
    const [x, y] = [xOf(move.step), yOf(move.chance)];
    shape(graph, "line", { class: "drop", x1: x, x2: x, y1: yOf(move.chance + move.givenUp), y2: y });
    shape(graph, "path", { class: "mistake", d: `M${x - 7} ${y - 5}h14l-7 12z`, "data-step": move.step });
  }
  shape(graph, "line", { class: "cursor", x1: xOf(current), x2: xOf(current), y1: yOf(1), y2: yOf(0) });
};

const drawPosition = (position, verdict) => {
  const isLast = position === data.positions.at(-1);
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
  const heading = current < lastStep() ? `Move ${current + 1} of ${lastStep()}` : "The end of the record";
  const [first, ...others] = linesOf(position).map((line) => line.trim());
  find(".verdict h2").replaceChildren(...sentence(`${heading}: ${first}`));
  find(".judgement").textContent = verdict?.words ?? "";
  find(".told").replaceChildren(...sentence(others.map((line) => (/[:!]$/.test(line) ? line : `${line}.`)).join(" ")));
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

const drawRows = () => {
  const isListed = (move) => !move.isForced && (!reveal.checked || ["", String(move.seat)].includes(filter.value));
  const rows = verdicts.filter(isListed).map((move) => {
    const cells = [move.step + 1, data.names[move.seat], move.played, move.best, move.points + (move.isMistake ? " mistake" : "")];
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
  const index = data.positions.indexOf(steps[current]);
  viewer = chooser.value === "" ? null : Number(chooser.value);
  chooser.classList.toggle("unchosen", viewer === null);
  steps = data.positions.filter((position) => linesOf(position).length);
  verdicts = steps.flatMap(({ verdict }, step) => (verdict && knows(verdict.seat) ? [{ ...verdict, step }] : []));
  slider.max = lastStep();

  const totals = judgedSeats().map((seat) => data.totals[seat]);
  const absent = viewer === null ? "Choose your seat to see your moves judged." : "This seat was not reviewed.";
  find(".totals").replaceChildren(...(totals.length ? totals : [absent]).map((words) => element("li", "", words)));
  const [worst] = mistakes().sort((one, other) => other.givenUp - one.givenUp);
  Object.assign(find(".worst"), { hidden: !worst, onclick: () => jump(worst.step) }).textContent = worst
    ? `The largest mistake is move ${worst.step + 1}: ${data.names[worst.seat]} chose ${worst.played}, and ${worst.best} wins ${(100 * worst.givenUp).toFixed(1)} points more.`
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
  show(steps.findIndex((position) => data.positions.indexOf(position) >= index));
};

const readAddress = () => {
  const place = new URLSearchParams(location.hash.slice(1));
  chooser.value = place.get("seat") ?? (data.seats.length === 1 ? data.seats[0] : "");
  reveal.checked = place.get("hands") === "1";
  changeViewpoint();
  show((parseInt(place.get("move")) || 1) - 1);
};

const commands = {
  first: () => jump(0),
  back: () => jump(current - 1),
  next: () => jump(current + 1),
  last: () => jump(lastStep()),
  mistake: () => mistakes().length && jump((mistakes().find((move) => move.step > current) ?? mistakes()[0]).step),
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
filter.onchange = () => (drawRows(), show(current));
graph.onclick = (event) => {
  const x = event.clientX - graph.getBoundingClientRect().left - MARGIN.left;
  jump(Number(event.target.dataset.step ?? Math.round((x / plotWidth()) * lastStep())));
};
chooser.append(...data.names.map((name, seat) => new Option(name, seat)));
filter.append(...data.seats.map((seat) => new Option(data.names[seat], seat)));
addEventListener("hashchange", readAddress);
readAddress();
new ResizeObserver(drawGraph).observe(graph);
