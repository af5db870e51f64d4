// Shows the data that _page.py wrote. Names and other words are only ever set as text.
for (const root of document.querySelectorAll(".onecard-review:not(.ready)")) {
  root.classList.add("ready");
  const data = JSON.parse(root.dataset.review);
  const find = (selector) => root.querySelector(selector);
  const [slider, reveal, graph] = [".slider", ".reveal", ".graph"].map(find);
  const last = data.positions.length - 1;
  // Position i is the one before move i + 1.
  const verdicts = new Map(data.moves.map((move) => [move.move - 1, move]));
  const mistakes = data.moves.filter((move) => move.isMistake);
  const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#8a4fb5", "#56b4e9", "#7a5230", "#cc79a7", "#555555"];
  const colourOf = (seat) => COLOURS[seat % COLOURS.length];
  const MARGIN = { left: 40, right: 12, top: 12, bottom: 24 };
  let current = 0;

  data.positions.reduce((hands, position) => (position.hands = { ...hands, ...position.hands }), {});

  const element = (tag, className, ...children) => {
    const node = Object.assign(document.createElement(tag), { className });
    node.append(...children);
    return node;
  };

  const shape = (tag, attributes, ...children) => {
    const node = document.createElementNS(graph.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return graph.appendChild(node);
  };

  const cardImage = (card) => {
    const name = card === null ? "hidden card" : data.cards[card];
    const src = card === null ? data.back : data.faces[card];
    return Object.assign(element("img", card === null ? "back" : "face"), { src, alt: name, title: name });
  };

  const seatPanel = (position, seat, verdict) => {
    const hand = position.hands[seat];
    const isOpen = reveal.checked || seat === position.viewer;
    const known = isOpen ? hand : position.shown[seat] ?? [];
    const images = hand.map((_, index) => cardImage(known[index] ?? null));
    if (seat === position.mover) {
      images[known.indexOf(position.played)]?.classList.add("played");
      images[known.indexOf(verdict?.bestCard)]?.classList.add("best");
    }
    const facts = `${hand.length} card${hand.length === 1 ? "" : "s"}, score ${position.scores[seat]}`;
    return element(
      "div",
      seat === position.mover ? "seat on-turn" : "seat",
      element("p", "", element("b", "", data.names[seat]), element("span", "", facts)),
      element("div", "hand", ...images),
    );
  };

  const plotWidth = () => graph.clientWidth - MARGIN.left - MARGIN.right;
  const xOf = (index) => MARGIN.left + (plotWidth() * index) / Math.max(last, 1);
  const yOf = (chance) => MARGIN.top + (graph.clientHeight - MARGIN.top - MARGIN.bottom) * (1 - chance);

  const drawGraph = () => {
    graph.replaceChildren();
    for (const chance of [0, 0.25, 0.5, 0.75, 1]) {
      const y = yOf(chance);
      shape("line", { class: "grid", x1: xOf(0), x2: MARGIN.left + plotWidth(), y1: y, y2: y });
      shape("text", { x: MARGIN.left - 6, y: y + 4, "text-anchor": "end" }, `${100 * chance}%`);
    }
    const step = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].find((moves) => xOf(moves) - xOf(0) > 44) ?? 2000;
    shape("text", { x: 0, y: yOf(0) + 18 }, "move");
    for (let move = step; move <= last; move += step) {
      shape("text", { x: xOf(move - 1), y: yOf(0) + 18, "text-anchor": "middle" }, String(move));
    }
    for (const seat of data.seats) {
      const points = data.moves.filter((move) => move.seat === seat).map((move) => [move.move - 1, move.chance]);
      if (data.results) points.push([last, data.results[seat]]);
      const places = points.map(([index, chance]) => [xOf(index), yOf(chance)]);
      shape("polyline", { stroke: colourOf(seat), points: places.join(" ") });
      for (const [cx, cy] of places.length > 100 ? [] : places) shape("circle", { cx, cy, r: 2, fill: colourOf(seat) });
    }
    for (const move of mistakes) {
      const [x, y] = [xOf(move.move - 1), yOf(move.chance)];
      shape("line", { class: "drop", x1: x, x2: x, y1: yOf(move.chance + move.givenUp), y2: y });
      const marker = shape("path", { class: "mistake", d: `M${x - 7} ${y - 5}h14l-7 12z` });
      marker.dataset.index = move.move - 1;
    }
    shape("line", { class: "cursor", x1: xOf(current), x2: xOf(current), y1: yOf(1), y2: yOf(0) });
  };

  const rows = new Map();
  for (const move of data.moves.filter((each) => !each.isForced)) {
    const best = move.best === move.played ? "the same" : move.best;
    const cells = [move.move, data.names[move.seat], move.played, best, move.points + (move.isMistake ? " mistake" : "")];
    const row = element("tr", move.isMistake ? "mistake" : "", ...cells.map((cell) => element("td", "", String(cell))));
    row.addEventListener("click", () => show(move.move - 1));
    rows.set(move.move - 1, find("tbody").appendChild(row));
  }

  const show = (index) => {
    rows.get(current)?.classList.remove("current");
    current = Math.min(Math.max(index, 0), last);
    const [position, verdict, row] = [data.positions[current], verdicts.get(current), rows.get(current)];
    const heading = current < last ? `Move ${current + 1} of ${last}` : "The end of the record";
    find(".verdict h2").textContent = `${heading}: ${position.words}`;
    find(".verdict p").textContent = verdict?.words ?? "";
    find(".verdict").classList.toggle("mistake", Boolean(verdict?.isMistake));
    find(".top").replaceChildren(cardImage(position.top));
    find(".top").dataset.colour = position.colour ?? "";
    find(".facts").replaceChildren(...position.facts.map((fact) => element("li", "", fact)));
    find(".seats").replaceChildren(...data.names.map((_, seat) => seatPanel(position, seat, verdict)));
    slider.value = current;
    slider.setAttribute("aria-valuetext", heading);
    if (row) {
      row.classList.add("current");
      const list = find(".choices");
      const offset = row.offsetTop - list.scrollTop;
      if (offset < 40 || offset + row.offsetHeight > list.clientHeight) list.scrollTop = row.offsetTop - list.clientHeight / 2;
    }
    drawGraph();
  };

  const commands = {
    first: () => show(0),
    back: () => show(current - 1),
    next: () => show(current + 1),
    last: () => show(last),
    mistake: () => mistakes.length && show((mistakes.find((move) => move.move - 1 > current) ?? mistakes[0]).move - 1),
    hands: () => reveal.click(),
  };
  const KEYS = { home: "first", arrowleft: "back", arrowright: "next", end: "last", m: "mistake", h: "hands" };

  // Inside a notebook's own page, keys count only while the review has the focus.
  (root.parentNode === document.body ? document : root).addEventListener("keydown", (event) => {
    const command = commands[KEYS[event.key.toLowerCase()]];
    if (!command || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    command();
  });
  for (const button of root.querySelectorAll("button")) button.addEventListener("click", commands[button.dataset.go]);
  slider.addEventListener("input", () => show(Number(slider.value)));
  reveal.addEventListener("change", () => show(current));
  graph.addEventListener("click", (event) => {
    const x = event.clientX - graph.getBoundingClientRect().left - MARGIN.left;
    show(Number(event.target.dataset.index ?? Math.round((x / plotWidth()) * last)));
  });

  for (const seat of data.seats) {
    const swatch = element("i", "");
    swatch.style.background = colourOf(seat);
    find(".legend").append(element("li", "", swatch, data.names[seat]));
  }
  find(".legend").append(mistakes.length ? element("li", "mistake", "\u25bc mistake") : element("li", "", "(no clear mistake)"));
  find("[data-go=mistake]").disabled = !mistakes.length;
  slider.max = last;
  new ResizeObserver(drawGraph).observe(graph);
  show(0);
}
