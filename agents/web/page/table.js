// Shows the states that the server sends to one seat. The rules are only there.
const find = (selector) => document.querySelector(selector);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const DOUBLE_TAP = 400; // milliseconds; agents answer sooner, so a second tap would be a second move
const link = location.pathname.split("/")[2];
const api = `/api/${link}`;
let house, rules, state;
let isBusy = false;
let usesKeyboard = false;

class Refusal extends Error {}

const request = async (path, body, signal) => {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...(body && post), signal });
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
};

// For requests that may be repeated: it tries until the server answers.
const ask = async (path, body) => {
  for (let hasFailed = false; ; hasFailed = true) {
    try {
      const answer = await (await request(path, body, AbortSignal.timeout(30000))).json();
      if (hasFailed) find("#trouble").textContent = "";
      return answer;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      find("#trouble").textContent = "No connection to the server. Your game is saved. Trying again\u2026";
      await pause(1000);
    }
  }
};

const complain = (error) => {
  find("#trouble").textContent = error instanceof Refusal ? error.message : "No connection to the server. Please try again.";
};
const advise = (words) => find("#advice").replaceChildren(...sentence(words));
const button = (words, onclick, className = "") => Object.assign(element("button", className, words), { onclick });

// A browser may refuse to store anything. Then only the link leads back to a game.
const remember = (key, value) => {
  try {
    return value === undefined ? localStorage.getItem(key) : localStorage.setItem(key, value);
  } catch {
    return null;
  }
};

const setBusy = (value) => (find("#table").ariaBusy = isBusy = value);

const play = async (move) => {
  if (isBusy) return;
  setBusy(true);
  const guard = pause(DOUBLE_TAP);
  try {
    advise("");
    await ask(`${api}/move`, { turn: state.turn, move });
    await guard;
  } catch (error) {
    advise(error.message);
  }
  setBusy(false);
};

const choices = () => [...document.querySelectorAll(".hand .raised, #moves > *")];
const colourButtons = (moves) =>
  moves.map(({ name }) => {
    const colour = name.split(" ").at(-1);
    return Object.assign(button(colour, () => play(name), `move ${colour}`), { ariaLabel: name });
  });

// `wild` is the card whose colours are on offer.
const drawMoves = (wild) => {
  const named = state.moves.filter((move) => move.card === null);
  const nodes = colourButtons(state.moves.filter((move) => move.card === wild));
  for (const move of named) {
    const isColour = ["red", "yellow", "green", "blue"].includes(move.name);
    const label = move.name[0].toUpperCase() + move.name.slice(1);
    nodes.push(...(isColour ? colourButtons([move]) : [button(label, () => play(move.name), "move main")]));
  }
  const hint = () => ask(`${api}/hint`, {}).then(({ hint }) => advise(hint), (error) => advise(error.message));
  if (state.moves.length && !house.isStudy) nodes.push(button("Hint", hint));
  find("#moves").replaceChildren(...(state.isOver ? endButtons() : nodes));
};

const endButtons = () => {
  const review = button("Review the game", async () => {
    review.disabled = true;
    advise("Judging your moves. This can take half a minute.");
    await request(`${api}/review`).then(() => location.assign(`${api}/review`), complain);
    review.disabled = false;
    advise("");
  });
  const next = () => ask(`${api}/next`, {}).then((answer) => location.assign(`/seat/${answer.link}`), complain);
  const save = Object.assign(element("a", "button", "Save the record"), { href: `${api}/record` });
  save.onclick = () => !isBusy;
  return [button(house.isStudy ? "Next game" : "Play again", () => isBusy || next(), "main"), review, save];
};

const handCard = (card, isFirstCopy) => {
  const isDrawn = card === state.board.drawn;
  const moves = isDrawn && !isFirstCopy ? [] : state.moves.filter((move) => move.card === card);
  const node = cardNode(rules.cards[card], isDrawn && isFirstCopy ? "drawn" : "", "button");
  node.classList.toggle("raised", moves.length > 0);
  if (!moves.length) Object.assign(node, { ariaDisabled: true, tabIndex: -1 });
  node.onclick = () => {
    if (isBusy || !state.moves.length || (isDrawn && !isFirstCopy)) return;
    if (moves.length < 2) return play(rules.cards[card]); // if it does not fit, the server says why
    for (const other of node.parentNode.children) other.ariaExpanded = other === node || null;
    drawMoves(card);
    advise(`Choose a colour for -${rules.cards[card]}.`);
    if (usesKeyboard) find("#moves button").focus();
  };
  return node;
};

const draw = () => {
  const { board, seat, names, lines } = state;
  drawBoard(find(".felt"), board, { names, cards: rules.cards, viewer: seat, focus: seat, handCard });
  const isWild = state.moves.filter((move) => move.card === board.drawn).length > 1;
  drawMoves(board.drawn !== null && isWild ? board.drawn : undefined);
  advise("");
  find("#status").replaceChildren(...sentence(state.status));
  document.title = `${state.moves.length ? "Your turn: " : ""}${rules.title}`;

  const firstNew = lines.length - state.news;
  const log = find("#log");
  log.replaceChildren(...lines.map((line, index) => element("li", index < firstNew ? "" : "new", ...sentence(line))));
  const announced = [...lines.slice(firstNew), state.status].map((line) => element("span", "", ...sentence(line)).textContent);
  find("#announcer").textContent = announced.join(". ");
  find("#invitation").hidden = !state.isWaiting;
  find("#table").hidden = !find("#start").hidden;
  log.scrollTop = log.scrollHeight;
  find("#trouble").textContent = state.hasFailed ? "An agent failed, and the server says why. Reload the page to try again." : "";
  if (usesKeyboard && !find("dialog").open && find("#start").hidden) (choices()[0] ?? find("#status")).focus();
};

const watch = async () => {
  while (!state?.isOver) {
    const next = await ask(`${api}/state${state ? `?seen=${state.version}` : ""}`);
    if (next.version !== state?.version) {
      state = next;
      draw();
    }
    // A browser has only six connections to a server, so a tab that is out of sight frees its own.
    if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
};

const showForm = (title, words, path, asksPeople) => {
  const form = find("#start");
  const { name, people } = form.elements;
  form.querySelector("h2").textContent = title;
  find("#about").textContent = words;
  Object.assign(name, { maxLength: house.longestName, value: house.isStudy ? "" : remember("name") ?? "" });
  const counts = Array.from({ length: house.players }, (_, index) => index + 1);
  people.replaceChildren(...counts.map((count) => new Option(count > 1 ? `${count} people` : "only me", count)));
  find("#people").hidden = !asksPeople;
  find("#cancel").hidden = !state;
  form.hidden = false;
  find("#table").hidden = true;
  name.focus();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const submit = form.querySelector(".main");
    submit.disabled = true;
    try {
      const answer = await (await request(path, { name: name.value, ...(asksPeople && { people: Number(people.value) }) })).json();
      remember("name", name.value);
      if (path !== "/api") remember(link, answer.link);
      location.assign(`/seat/${answer.link}`);
      await pause(2000);
    } catch (error) {
      complain(error);
    }
    submit.disabled = false;
  };
};

const showStart = () =>
  house.isStudy
    ? showForm("Welcome", "You play against agents, without hints. Every game is saved under the name that you give. A game that you leave counts as lost until you finish it.", "/api", false)
    : showForm("New table", "Agents take the seats that people leave free.", "/api", true);

// Each number, and each switch that is changed, with its declared meaning.
const settingItem = ([key, usual, meaning]) => {
  const [name, value] = [key.replaceAll("_", " "), rules.values[key] ?? usual];
  const isSwitch = typeof value === "boolean";
  if (value === null || (isSwitch && value === usual)) return [];
  const title = isSwitch ? `${value ? "" : "no "}${name}` : `${name} ${[value].flat().join(", ")}`;
  return element("li", "", element("b", "", title), `: ${meaning}`);
};

const sitDown = async () => {
  rules = await ask(`${api}/rules`);
  remember(house.id, link);
  find("h1").textContent = rules.title + (house.isStudy ? `, game ${rules.number}` : "");
  find("#settings").replaceChildren(...rules.settings.flatMap(settingItem));
  for (const list of document.querySelectorAll("[data-game]")) list.hidden = list.dataset.game !== rules.values.game;
  for (const rule of document.querySelectorAll("[data-needs]")) rule.hidden = !rules.values[rule.dataset.needs];
  Object.assign(find("#invitation input"), { value: `${location.origin}/seat/${rules.invitation}`, onfocus: (event) => event.target.select() });
  find("#show-rules").hidden = false;
  await watch();
};

// The address alone leads back to this browser's last game, or else to a new one.
const enter = async () => {
  house = await ask("/api");
  find("h1").textContent = document.title = house.title;
  Object.assign(find("#show-start"), { hidden: false, onclick: showStart }).textContent = house.isStudy ? "Not you?" : "New table";
  const isInvitation = link?.includes("-join-");
  if (link && !isInvitation) return sitDown();
  const last = remember(link ?? house.id);
  if (last && (await ask(`/api/${last}/rules`).catch(() => null))) return location.replace(`/seat/${last}`);
  find("#show-start").hidden = !isInvitation;
  if (isInvitation) return showForm("Take a seat", `You are invited to a game of ${house.title}.`, `${api}/join`, false);
  if (house.isStudy) return showStart();
  location.replace(`/seat/${(await (await request("/api", {})).json()).link}`);
};

find("#show-rules").onclick = () => find("#rules").showModal();
find("#cancel").onclick = () => {
  find("#start").hidden = true;
  draw();
};
new ResizeObserver(([{ target }]) => (target.scrollTop = target.scrollHeight)).observe(find("#log"));
addEventListener("pointerdown", () => (usesKeyboard = false));
addEventListener("keydown", (event) => {
  usesKeyboard = true;
  if (event.repeat && event.key === "Enter") event.preventDefault(); // a held key is one move
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.target.closest("form, dialog, input")) return;
  const all = choices();
  all.at((Math.max(all.indexOf(document.activeElement), -Number(step > 0)) + step) % all.length)?.focus();
});
enter().catch(complain);
