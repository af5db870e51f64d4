// Finding the visitor's seat. The address names only the table, so it is safe to send to anyone.
const tableInAddress = () => new URLSearchParams(location.search).get("table") ?? "";
// No step is added to the history, so that Back never leads to another game.
const setAddress = (table) => history.replaceState(null, "", table ? `?table=${table}` : location.pathname);

// `answer` is the server's, with a seat, and with its person unless that stays the same.
const sitDown = async (answer) => {
  if (answer.code) become({ code: answer.code, name: answer.name });
  setAddress(answer.table);
  const link = answer.link;
  const [itsRules, itsState] = await Promise.all([ask(`api/${link}/rules`), ask(`api/${link}/state`)]);
  seatLink = link;
  rules = itsRules;
  state = undefined;
  find("h1").textContent = rules.title + (site.isStudy ? `, game ${answer.number}` : "");
  find("#invitation input").value = `${sharedAddress()}?table=${answer.table}`;
  find("#only-here").hidden = !isLoopback(sharedAddress());
  drawRules(rules);
  drawMe();
  showPart("room");
  receive(itsState);
  watch();
};

const enterAs = async (code) => {
  const table = tableInAddress();
  const answer = await ask("api/enter", { code, table });
  if (answer.link) return sitDown(answer);
  if (site.isStudy) return leaveSeat();
  become({ code: answer.code, name: answer.name });
  return showInvitation(table, answer);
};

// One who says who they are, and has no business at the table in the address, goes to their own.
const comeBack = async (code) => {
  const answer = await ask("api/enter", { code, table: tableInAddress() });
  if (!answer.link && !answer.hasRoom) setAddress("");
  return enterAs(code);
};

// The person at this tab is not known, or is no longer the same.
const leaveSeat = async () => {
  seatLink = undefined;
  become(null);
  find("h1").textContent = document.title = site.title;
  if (site.isStudy) {
    setAddress("");
    return showSignUp();
  }
  const table = tableInAddress();
  const { newCode } = await ask("api");
  return showInvitation(table, await ask("api/enter", { code: newCode, table }));
};

// A personal link, or the link of a seat from before there were codes.
const codeInAddress = async () => {
  const secrets = new URLSearchParams(location.hash.slice(1));
  setAddress(tableInAddress());
  if (!secrets.has("seat")) return secrets.get("me");
  const answer = await ask(`api/${encodeURIComponent(secrets.get("seat"))}/person`, {});
  setAddress(answer.table);
  return answer.code;
};

const arrive = async () => {
  const code = await codeInAddress();
  if (code) return enterAs(code);
  const table = tableInAddress();
  const inThisTab = recall("sessionStorage", "me");
  // Visitors of a study often share a computer, so its first page always asks who is there.
  if (site.isStudy) return table && inThisTab ? enterAs(inThisTab.code) : leaveSeat();
  const person = inThisTab ?? knownPeople()[0];
  if (person) return enterAs(person.code);
  if (table) return leaveSeat();
  become({ code: site.newCode, name: "" });
  return enterAs(me.code);
};

// After a wrong link, the visitor is told so, and can still play or enter a code.
const recover = async (error) => {
  const request = newRequest();
  setAddress("");
  if (site.isStudy) await showSignUp();
  else await showForm({ title: "New table", words: "", send: (fields) => ask("api", { ...fields, people: 1, request }) });
  complain(error);
};

const showMe = () => {
  store("localStorage", "shown link", me.code);
  find("#me").showModal();
};
const backToGame = () => {
  showPart("room");
  draw(true);
};
const changePerson = () => {
  find("#me").close();
  leaveSeat().catch(complain);
};
find("#show-me").onclick = find("#keep-link button").onclick = showMe;
find("#me").onclose = () => seatLink && draw();
find("#cancel").onclick = find("#play-on").onclick = backToGame;
find("#not-me").onclick = changePerson;
find("#forget-me").onclick = () => {
  forget(me);
  changePerson();
};

const start = async () => {
  site = await ask("api");
  find("h1").textContent = document.title = site.title;
  find("#show-start").textContent = site.isStudy ? "Not you?" : "New table";
  find("#show-start").onclick = site.isStudy ? changePerson : () => showNewTable().catch(complain);
  await adoptEarlierSeats();
  addEventListener("hashchange", () => arrive().catch(recover));
  await arrive().catch(recover);
};
start().catch(complain);
