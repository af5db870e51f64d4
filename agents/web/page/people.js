// Who is playing. A person is their code, which this device remembers but does not own.
let site; // what the server says about itself
let me = null; // the person in this tab: { code, name }

// A browser may refuse to store anything. Then only the personal link leads back to a game.
const recall = (storage, key) => {
  try {
    return JSON.parse(window[storage].getItem(`${key} ${site.id}`));
  } catch {
    return null;
  }
};
const store = (storage, key, value) => {
  try {
    window[storage].setItem(`${key} ${site.id}`, JSON.stringify(value));
  } catch {
    // see above
  }
};

// Those who have played on this device, the latest first.
const knownPeople = () => recall("localStorage", "people") ?? [];
const forget = (person) => store("localStorage", "people", knownPeople().filter(({ code }) => code !== person.code));
const remember = (person) => {
  forget(person);
  store("localStorage", "people", [person, ...knownPeople()]);
};

const become = (person) => {
  me = person;
  store("sessionStorage", "me", person);
  if (person) remember(person);
};

// The person who gives this name in a form. They are stored before the server hears of them, so
// that a second try after a lost answer is the same person's.
const personNamed = (name, newCode) => {
  if (me && !site.isStudy && (!me.name || me.name === name)) return me;
  const mayBeThem = (person) => person.isUnconfirmed || (name && !site.isStudy);
  const person = knownPeople().find((known) => known.name === name && mayBeThem(known));
  if (person) return person;
  const newcomer = { code: newCode, name, isUnconfirmed: true };
  remember(newcomer);
  return newcomer;
};

// Before there were codes, a browser stored the link to its last seat.
const adoptEarlierSeats = async () => {
  let entries = [];
  try {
    entries = Object.entries(localStorage).filter(([, value]) => /^[0-9a-f]{16}-\d+-\d+-[0-9a-f]{32}$/.test(value));
  } catch {
    return;
  }
  for (const [key, link] of entries) {
    const answer = await ask(`api/${link}/person`, {}).catch(() => null);
    if (!answer) continue; // it may be for another folder
    remember({ code: answer.code, name: answer.name });
    localStorage.removeItem(key);
  }
};

// The address of this site for other devices, if there is one.
const isLoopback = (url) => /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);
const sharedAddress = () => {
  const own = new URL(".", location.href).href;
  return site.publicUrl ?? (isLoopback(own) ? site.networkUrl ?? own : own);
};

// The code stands after "#", which a browser never sends to a server or a proxy.
const drawMe = () => {
  find("#me-title").textContent = me.name ? `You are ${me.name}` : "You have no name yet";
  find("#my-code").textContent = me.code;
  for (const field of document.querySelectorAll(".my-link")) field.value = `${sharedAddress()}#me=${me.code}`;
};
