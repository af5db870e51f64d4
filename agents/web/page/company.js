// What the page says about the other people at the table.
const PLACE_NOTES = { away: "away", elsewhere: "left", free: "free seat" };

// A word or two for a seat's tile.
const seatNotes = () => {
  const notes = state.company.map(({ seat, place, hasBot }) => [seat, hasBot ? "bot" : PLACE_NOTES[place]]);
  return { ...Object.fromEntries(notes), [state.seat]: state.isReplaced ? "bot" : "" };
};

const notice = (words, ...buttons) => element("p", "notice", element("span", "", ...words), ...buttons);
const giveToBots = async (people) => {
  for (const { seat } of people) await ask(`api/${seatLink}/replace`, { seat }).catch(complain);
};

// One notice for all the people in `place`. `verbs` go with one name, and with several.
const noticeOf = (place, verbs) => {
  const people = state.company.filter((other) => other.place === place && (state.isOver || !other.hasBot));
  if (!people.length) return [];
  const names = people.flatMap(({ seat }, index) => [index ? ", " : "", element("bdi", "", state.names[seat])]);
  const replaceable = people.filter((other) => other.mayBeReplaced);
  const offer = replaceable.length ? [button("Let a bot play", () => giveToBots(replaceable))] : [];
  return notice([...names, ` ${verbs[Number(people.length > 1)]}.`], ...offer);
};

const drawCompany = () => {
  const free = state.company.filter((other) => other.place === "free" && other.mayBeReplaced);
  const notices = [
    noticeOf("away", ["is away", "are away"]),
    noticeOf("elsewhere", ["has left for another table", "have left for another table"]),
    noticeOf("next", ["waits for you at the next game", "wait for you at the next game"]),
  ].flat();
  if (free.length) {
    notices.push(notice(["You need not wait. A friend who comes later takes over."], button("Start with a bot", () => giveToBots(free))));
  }
  if (state.isReplaced) {
    const takeBack = () => ask(`api/${seatLink}/return`, {}).catch(complain);
    notices.push(notice(["You were away, so a bot plays for you."], button("Take my seat back", takeBack, "main")));
  }
  // A screen reader says what is put here, so it is left alone while it stays the same.
  const signature = JSON.stringify([seatLink, state.company, state.isReplaced, state.isOver]);
  if (signature !== drawCompany.signature) find("#company").replaceChildren(...notices);
  drawCompany.signature = signature;
};
