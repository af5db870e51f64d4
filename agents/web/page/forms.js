// The forms that lead to a seat: a new table, an invitation, a study, and coming back with a code.
const button = (words, onclick, className = "") => {
  const node = Object.assign(element("button", className, words), { onclick });
  node.dataset.key = words;
  return node;
};

// The page shows one of these parts at a time.
const showPart = (id) => {
  for (const part of ["door", "thanks", "room"]) find(`#${part}`).hidden = part !== id;
  for (const name of ["rules", "me", "start"]) find(`#show-${name}`).hidden = id !== "room";
  showTrouble("");
};

// `send(fields)` asks the server for a seat. `isHost` is for one who is known, and sets up a table.
const showForm = async ({ title, words, action = "Play", isHost = false, send }) => {
  const { newCode } = await ask("api");
  const form = find("#start");
  const { name, people } = form.elements;
  form.querySelector("h2").textContent = title;
  form.querySelector(".main").textContent = action;
  find("#about").textContent = words;
  name.maxLength = site.longestName;
  name.value = site.isStudy ? "" : me?.name ?? "";
  const counts = Array.from({ length: site.players }, (_, index) => index + 1);
  people.replaceChildren(...counts.map((count) => new Option(count > 1 ? `${count} people` : "only me", count)));
  find("#people").hidden = !isHost;
  find("#cancel").hidden = !isHost;

  const others = knownPeople().filter((person) => !isHost && !person.isUnconfirmed && person.code !== me?.code);
  const offer = (person) => button(`Continue as ${person.name || "the player without a name"}`, () => comeBack(person.code).catch(complain));
  find("#known .row").replaceChildren(...others.map(offer));
  find("#known").hidden = !others.length;

  const warnOfName = (isInUse) => (find("#name-in-use").hidden = find("#namesake").hidden = !isInUse);
  const submit = async (more) => {
    const given = name.value.trim().replace(/\s+/g, " ");
    const { code } = personNamed(given, newCode);
    try {
      await sitDown(await send({ code, name: given, ...more }));
    } catch (error) {
      if (error.status === 409) warnOfName(true);
      else complain(error);
    }
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    submit(isHost ? { people: Number(people.value) } : {});
  };
  find("#namesake").onclick = () => submit({ isNamesake: true });
  name.oninput = () => warnOfName(false);
  warnOfName(false);
  showPart("door");
  (find("#known:not([hidden]) button") ?? name).focus();
};

// It names the table that a form asks for, so that sending the form twice gives one table.
const newRequest = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

const showSignUp = () =>
  showForm({
    title: "Welcome",
    words: "You play against bots, without hints. Every game is saved. Once you have seen your hand, a game counts as lost until you finish it. After each game you can stop.",
    send: (fields) => ask("api", fields),
  });

const showNewTable = () => {
  const request = newRequest();
  const farewell = state.company.length ? " The others at your table will be told that you have left." : "";
  return showForm({
    title: "New table",
    words: `Bots take the seats that people leave free.${farewell}`,
    isHost: true,
    send: (fields) => ask("api", { ...fields, request }),
  });
};

// For a person without a seat at the table in the address.
const showInvitation = (table, { seated, hasRoom }) => {
  const request = newRequest();
  const company = `At this table of ${site.title}: ${seated.join(", ")}.`;
  if (hasRoom) {
    const words = `${company} If you are one of them, do not take a second seat: enter your code below.`;
    return showForm({ title: "Take a seat", words, send: (fields) => ask("api/join", { ...fields, table }) });
  }
  return showForm({
    title: "This table is full",
    words: `${company} If one of the seats is yours, enter your code below. Or play a game of your own.`,
    action: "Play against bots",
    send: (fields) => ask("api", { ...fields, people: 1, request }),
  });
};

find("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const field = event.target.elements.code;
  const code = field.value.split("#me=").pop().slice(0, 100);
  comeBack(code).then(() => (field.value = ""), complain);
};
for (const field of document.querySelectorAll("input[readonly]")) field.onfocus = () => field.select();
