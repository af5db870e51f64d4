// The graph of the chances of winning. review.js holds what it shows.
const graph = find(".graph");
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#8a4fb5", "#56b4e9", "#7a5230", "#cc79a7", "#555555", "#8c9a00", "#101060"];
const DASHES = ["none", "7 3", "2 3", "9 3 2 3"];
const MARGIN = { left: 40, right: 12, top: 12, bottom: 24 };
const TICK_GAPS = [1, 10, 100, 1000, 10000].flatMap((power) => [power, 2 * power, 5 * power]);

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
  const gap = TICK_GAPS.find((moves) => xOf(moves) - xOf(0) > 44) ?? Infinity;
  shape(graph, "text", { x: 0, y: yOf(0) + 18 }, "move");
  for (let move = gap; move <= lastNumber; move += gap) {
    const x = xOf(steps.findIndex((position) => position.number === move));
    shape(graph, "text", { x, y: yOf(0) + 18, "text-anchor": "middle" }, String(move));
  }
  for (const seat of judgedSeats()) {
    const points = verdicts.filter((move) => move.seat === seat).map((move) => [move.step, move.chance]);
    if (data.results) points.push([lastStep(), data.results[seat]]);
    const places = points.map(([step, chance]) => [xOf(step), yOf(chance)]);
    shape(graph, "polyline", { ...strokeOf(seat), points: places.join(" ") });
    for (const [cx, cy] of places.length > 100 ? [] : places) shape(graph, "circle", { cx, cy, r: 2, fill: strokeOf(seat).stroke });
  }
  for (const move of mistakes()) {
    const x = xOf(move.step);
    const y = yOf(move.chance);
    shape(graph, "line", { class: "drop", x1: x, x2: x, y1: yOf(move.chance + move.givenUp), y2: y });
    shape(graph, "path", { class: "mistake", d: `M${x - 7} ${y - 5}h14l-7 12z`, "data-step": move.step });
  }
  shape(graph, "line", { class: "cursor", x1: xOf(current), x2: xOf(current), y1: yOf(1), y2: yOf(0) });
};
