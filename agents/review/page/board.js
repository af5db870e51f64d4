// The board of the table and of the review page. Names and other words are only ever set as text.
const find = (selector) => document.querySelector(selector);
const element = (tag, className, ...children) => {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
};

const SUITS = { spade: "\u2660", heart: "\u2665", diamond: "\u2666", club: "\u2663" };
const RANKS = { Jack: "J", Queen: "Q", King: "K", Ace: "A", skip: "\u2298", reverse: "\u21c4", "draw two": "+2", "draw four": "+4", "": "W" };
const NAME_OR_CARD = /(\u2068[^\u2069]*\u2069|-(?:(?:spade|heart|diamond|club|red|yellow|green|blue) (?:\d+|Jack|Queen|King|Ace|skip|reverse|draw two)|wild(?: draw four)?)\b)/;

// A sentence from the server has a dash before each card, and each name between two marks.
const sentence = (text) =>
  text.split(NAME_OR_CARD).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part[0] !== "-") return element("bdi", "", part.slice(1, -1));
    return element("span", `chip ${part.slice(1).split(" ")[0]}`, part.slice(1));
  });

// Several lines of the log as one paragraph.
const paragraph = (lines) => sentence(lines.map((line) => (/[:!]$/.test(line) ? line : `${line}.`)).join(" "));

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
// `notes` may have a word for some seats, such as "away".
const drawBoard = (felt, board, { names, cards, viewer, focus, handCard, notes = {} }) => {
  const seatNode = (name, seat) => {
    const size = board.sizes[seat];
    const hand = board.hands[seat];
    const role = seat === board.mover ? "on turn" : board.winners.includes(seat) ? "winner" : "";
    const sign = element("span", "sign", { "on turn": "\u25b6\ufe0e ", winner: "\u2605 ", "": "" }[role]);
    if (role) Object.assign(sign, { role: "img", ariaLabel: role });
    const title = element("p", "name", sign, element("b", "", name), seat === viewer ? element("span", "you", "(you)") : "");
    title.title = name;
    const count = element(size === 1 ? "mark" : "span", "", `${size} card${size === 1 ? "" : "s"}`);
    const score = board.scores.some(Boolean) ? `, score ${board.scores[seat]}` : "";
    const note = notes[seat] ? element("i", "", `, ${notes[seat]}`) : "";
    const node = element("li", `seat ${role.replace(" ", "-")}`, title, element("p", "count", count, score, note));
    const small = seat === focus ? [] : hand ?? board.shown[seat] ?? [];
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
  handNode.classList.toggle("large", hand.length > 12);
  handNode.classList.toggle("huge", hand.length > 21);
  handNode.hidden = !hand.length;
};

