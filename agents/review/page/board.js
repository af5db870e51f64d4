// The board of the table and of the review page. Names and other words are only ever set as text.
const element = (tag, className, ...children) => {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
};

const SUITS = { spade: "\u2660", heart: "\u2665", diamond: "\u2666", club: "\u2663" };
const RANKS = { Jack: "J", Queen: "Q", King: "K", Ace: "A", skip: "\u2298", reverse: "\u21c4", "draw two": "+2", "draw four": "+4", "": "W" };
const CARD_IN_TEXT = /(?<=^|\s)-((?:spade|heart|diamond|club|red|yellow|green|blue) (?:\d+|Jack|Queen|King|Ace|skip|reverse|draw two)|wild(?: draw four)?)\b/;

// A sentence of the terminal, which puts a dash before each card. Here cards get their colours.
const sentence = (text) =>
  text.split(CARD_IN_TEXT).map((part, index) => (index % 2 ? element("span", `chip ${part.split(" ")[0]}`, part) : part));

// A card says its colour in letters, and `mark` says why it stands out.
const cardNode = (name, mark = "", tag = "span") => {
  const [suit, ...rest] = name.split(" ");
  const rank = rest.join(" ");
  const colour = suit in SUITS ? [`${SUITS[suit]}\ufe0e`] : [suit[0], element("span", "rest", suit.slice(1))];
  const card = element(tag, `card ${suit}`, element("b", "", RANKS[rank] ?? rank), element("small", "", ...colour));
  if (mark) card.append(element("em", "", mark));
  if (tag === "span") card.role = "img";
  card.ariaLabel = card.title = mark ? `${name}, ${mark}` : name;
  card.dataset.name = name;
  return card;
};

// Fill the parts .seats, .pile and .hand of `felt` from `board_data` in _board.py.
// The seat `focus` has its hand in large, and `handCard(card, isFirstCopy)` makes each of its cards.
const drawBoard = (felt, board, { names, cards, viewer, focus, handCard }) => {
  const seatNode = (name, seat) => {
    const [size, hand, shown] = [board.sizes[seat], board.hands[seat], board.shown[seat]];
    const role = seat === board.mover ? "on turn" : board.winners.includes(seat) ? "winner" : "";
    const sign = element("span", "sign", { "on turn": "\u25b6\ufe0e ", winner: "\u2605 ", "": "" }[role]);
    if (role) Object.assign(sign, { role: "img", ariaLabel: role });
    const title = element("p", "name", sign, element("b", "", name), seat === viewer ? element("span", "you", "(you)") : "");
    title.title = name;
    const count = element(size === 1 ? "mark" : "span", "", `${size} card${size === 1 ? "" : "s"}`);
    const score = board.scores.some(Boolean) ? `, score ${board.scores[seat]}` : "";
    const node = element("li", `seat ${role.replace(" ", "-")}`, title, element("p", "count", count, score));
    const small = seat === focus ? [] : hand ?? shown ?? [];
    if (small.length && !hand) node.append(element("p", "count", "Shown by a challenge:"));
    if (small.length) node.append(element("div", "small", ...small.map((card) => cardNode(cards[card]))));
    return node;
  };
  felt.querySelector(".seats").replaceChildren(...names.map(seatNode));

  const facts = board.facts.map((fact) => element("li", "", fact));
  const now = element("li", "now");
  if (board.colour) now.append("Colour: ", element("span", `chip ${board.colour}`, board.colour), " ");
  if (board.attack) now.append(element("mark", "", `Attack: ${board.attack}`));
  felt.querySelector(".pile").replaceChildren(cardNode(cards[board.top], "top card"), element("ul", "facts", now, ...facts));

  const hand = board.hands[focus] ?? [];
  const handNode = felt.querySelector(".hand");
  handNode.replaceChildren(...hand.map((card, index) => handCard(card, hand.indexOf(card) === index)));
  handNode.ariaLabel = focus === viewer ? "Your hand" : `The hand of ${names[focus]}`;
  handNode.hidden = !hand.length;
};

