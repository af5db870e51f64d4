// Shows the states that the server sends to one seat. The rules are only there.
let doubleTapTime = 400; // milliseconds; agents answer sooner, so a second tap would be a second move
const COLOUR_NAMES = ["red", "yellow", "green", "blue"];
const AGENT_FAILED = "A bot failed, and the server says why. Reload the page to try again.";
let seatLink; // it lets this page play its seat, and is never shown
let rules;
let state;
let isBusy = false;
// What the player has opened or been told in this turn: `wild`, `hinted`, `refused` and `advice`.
let local = {};

const setBusy = (value) => {
  isBusy = value;
  find("#table").ariaBusy = value;
};
const changeLocal = (changes) => {
  local = changes;
  draw();
  (find(".hand .refused") ?? find(".hinted"))?.scrollIntoView({ block: "nearest" });
  if (local.advice) find("#advice").scrollIntoView({ block: "nearest" });
};

const play = async (move, card) => {
  if (isBusy) return;
  setBusy(true);
  const guard = pause(doubleTapTime);
  try {
    await ask(`api/${seatLink}/move`, { turn: state.turn, move });
    await guard;
  } catch (error) {
    changeLocal({ refused: card, advice: error.message });
  }
  setBusy(false);
};

const askForHint = async () => {
  const asked = turnKey();
  const answer = await ask(`api/${seatLink}/hint`, {}).catch((error) => ({ hint: error.message }));
  if (asked === turnKey()) changeLocal({ hinted: answer.move, advice: answer.hint });
};

const movesOf = (card) => state.moves.filter((move) => move.card === card);
const bluffWords = (card) => (movesOf(card)[0]?.isBluff ? ` It is a bluff, since you hold a ${state.board.colour} card. If you are challenged, you draw 4.` : "");
const colourAdvice = (card) => `Choose a colour for -${rules.cards[card]}.${bluffWords(card)}`;
// A wild that was just drawn is the only card to play, so its colours are open at once.
const openWild = () => local.wild ?? (state.board.drawn !== null && movesOf(state.board.drawn).length > 1 ? state.board.drawn : undefined);

const openColours = (card) => {
  changeLocal({ wild: card, hinted: local.hinted });
  if (usesKeyboard()) find("#moves button").focus();
};
const closeColours = () => {
  const { wild } = local;
  if (wild === undefined) return;
  changeLocal({});
  if (usesKeyboard()) find(`.hand .raised[data-name="${rules.cards[wild]}"]`).focus();
};

const moveButton = (move) => {
  const colour = COLOUR_NAMES.find((name) => move.name.endsWith(name));
  const node = button(colour ?? move.label, () => play(move.name), `move ${colour ?? "main"}`);
  if (colour) node.ariaLabel = move.name;
  node.classList.toggle("hinted", move.name === local.hinted?.name);
  return node;
};

const moveButtons = () => {
  if (local.wild !== undefined) return [...movesOf(local.wild).map(moveButton), button("Cancel", closeColours)];
  const hint = state.moves.length && !site.isStudy ? [button("Hint", askForHint)] : [];
  return [...[...movesOf(openWild()), ...movesOf(null)].map(moveButton), ...hint];
};

const openReview = async () => {
  if (local.isReviewing) return;
  const address = `review/${state.ending.link}`;
  const asked = seatLink;
  changeLocal({ isReviewing: true, advice: "Judging your moves. This can take half a minute, and longer for a long game." });
  const response = await fetch(address).catch(() => null);
  if (asked !== seatLink) return;
  changeLocal(response?.ok ? {} : { advice: "The review did not come. Please try again." });
  if (response?.ok) location.assign(address);
};

const showThanks = () => {
  showPart("thanks");
  find("#thanks h2").focus();
};

const endButtons = () => {
  const next = () => isBusy || ask(`api/${seatLink}/next`, {}).then(sitDown).catch(complain);
  const isAwaited = state.company.some(({ place }) => place === "next");
  const again = button(site.isStudy ? "Next game" : isAwaited ? "Join the next game" : "Play again", next, "main");
  const done = site.isStudy ? [button("I am done", () => isBusy || showThanks())] : [];
  const review = button("Review the game", () => isBusy || openReview());
  review.ariaDisabled = local.isReviewing ?? null; // unlike `disabled`, this keeps the focus
  const save = element("a", "button", "Save the record");
  save.href = `record/${state.ending.link}`;
  save.dataset.key = "save";
  save.onclick = () => !isBusy;
  return [again, ...done, ...(state.ending.canBeReviewed ? [review] : []), save];
};

const handCard = (card, isFirstCopy) => {
  const isDrawn = card === state.board.drawn;
  const isSpareCopy = isDrawn && !isFirstCopy;
  const moves = isSpareCopy ? [] : movesOf(card);
  const marks = { drawn: isDrawn, bluff: moves[0]?.isBluff, hint: card === local.hinted?.card, no: card === local.refused };
  const shownMarks = Object.keys(marks).filter((mark) => marks[mark] && (isFirstCopy || mark === "bluff"));
  const node = cardNode(rules.cards[card], shownMarks.join(", "), "button");
  node.dataset.key = `card ${card}`;
  node.classList.toggle("raised", moves.length > 0);
  node.classList.toggle("hinted", shownMarks.includes("hint"));
  node.classList.toggle("refused", shownMarks.includes("no"));
  if (isFirstCopy && card === local.wild) node.ariaExpanded = true;
  if (!moves.length) Object.assign(node, { ariaDisabled: true, tabIndex: -1 });
  node.onclick = () => {
    if (isBusy || !state.moves.length || isSpareCopy) return;
    if (moves.length > 1) return isDrawn || openColours(card);
    play(moves[0]?.name ?? rules.cards[card], card); // if it does not fit, the server says why
  };
  return node;
};

const endingAdvice = ({ agents, canBeReviewed }) => {
  const opponent = site.isStudy ? `Your opponent was the bot ${agents.join(", ")}.` : "";
  return opponent + (canBeReviewed ? "" : " This game is too long for a review.");
};
const usualAdvice = () => {
  if (state.isOver) return endingAdvice(state.ending);
  return openWild() === undefined ? state.advice : colourAdvice(openWild());
};

const drawFelt = () => {
  const { board, seat, names } = state;
  const hand = find(".hand");
  const scrolled = hand.scrollTop;
  drawBoard(find(".felt"), board, { names, cards: rules.cards, viewer: seat, focus: seat, handCard, notes: seatNotes() });
  hand.classList.toggle("on-turn", state.moves.length > 0);
  find("#news").replaceChildren(...paragraph(state.news));
  find("#news").normalize();
  find("#status").replaceChildren(...sentence(state.status));
  find("#advice").replaceChildren(...sentence(local.advice ?? usualAdvice()));
  find("#advice").normalize();
  find("#moves").replaceChildren(...(state.isOver ? endButtons() : moveButtons()));
  hand.scrollTop = scrolled;
};

// The result of a round covers the next one until the player goes on.
const roundEndKey = () => `${turnKey()} ${state.roundEnd.length}`;
const drawRoundEnd = () => {
  const isUnread = state.roundEnd.length > 0 && !state.isOver && drawRoundEnd.read !== roundEndKey();
  find("#round-end ol").replaceChildren(...state.roundEnd.map((line) => element("li", "", ...sentence(line))));
  find("#round-end").hidden = !isUnread;
  find(".felt").hidden = isUnread;
};
find("#round-end button").onclick = async () => {
  if (isBusy) return;
  drawRoundEnd.read = roundEndKey();
  draw(true);
  setBusy(true); // a second tap would land on a move
  await pause(doubleTapTime);
  setBusy(false);
};

const drawLog = () => {
  const firstNew = state.lines.length - state.newLines;
  const log = find("#log");
  log.replaceChildren(...state.lines.map((line, index) => element("li", index < firstNew ? "" : "new", ...sentence(line))));
  log.scrollTop = log.scrollHeight;
  const announced = [...state.lines.slice(Math.max(firstNew, 0)), state.status];
  find("#announcer").textContent = element("span", "", ...paragraph(announced)).textContent;
};

const draw = (isNewTurn = false) =>
  keepingFocus(isNewTurn, () => {
    drawRoundEnd();
    drawFelt();
    drawCompany();
    find("#invitation").hidden = !state.isWaiting;
    const mayNeedLink = (site.isStudy || state.company.length > 0) && !state.isWaiting && (state.turn === 0 || state.isOver);
    find("#keep-link").hidden = !mayNeedLink || recall("localStorage", "shown link") === me.code;
    markScrolling();
  });

const markScrolling = () => {
  const hand = find(".hand");
  hand.classList.toggle("scrolls", hand.scrollHeight > hand.clientHeight + 4);
};

const turnKey = () => `${seatLink} ${state.turn}`;

const receive = (next) => {
  const before = state;
  state = next;
  const isNewTurn = before?.turn !== next.turn || before.moves.length !== next.moves.length || before.isOver !== next.isOver;
  if (isNewTurn) local = {};
  draw(isNewTurn);
  if (String([before?.lines, before?.status]) !== String([next.lines, next.status])) drawLog();
  if (isNewTurn && find(".hand.scrolls")) find(".hand .raised")?.scrollIntoView({ block: "nearest" });
  document.title = `${next.moves.length ? "Your turn: " : ""}${rules.title}`;
  if (next.hasFailed) showTrouble(AGENT_FAILED);
  else if (before?.hasFailed) showTrouble("");
};

// Asks for news until the page sits down anew. These requests also tell the table that we are here.
const watch = async () => {
  const address = `api/${seatLink}/state`;
  const token = Symbol();
  watch.current = token;
  const isCurrent = () => seatLink && watch.current === token;
  while (isCurrent() && !(state.isOver && !state.company.length)) {
    // A browser has only six connections to a server, so a tab that is out of sight holds none.
    const isHidden = document.hidden;
    try {
      const next = await ask(`${address}?seen=${isHidden ? "" : state.version}`, undefined, address);
      if (isCurrent() && next.version !== state.version) receive(next);
    } catch (error) {
      if (isCurrent()) complain(error);
      await pause(5 * RETRY_TIME);
    }
    if (isHidden) await pause(Math.min(2000, 1000 * site.pollSeconds));
  }
};

new ResizeObserver(([{ target }]) => (target.scrollTop = target.scrollHeight)).observe(find("#log"));
addEventListener("resize", markScrolling);
