// Requests to the server. All of them may be repeated, so each is tried until it is answered.
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const ANSWER_TIME = 45000; // milliseconds
const RETRY_TIME = 1000;
const NO_CONNECTION = "No connection to the server. Your game is saved. Trying again\u2026";

// The server has answered, and says no.
class Refusal extends Error {
  constructor(words, status) {
    super(words);
    this.status = status;
  }
}

// Gives null if no answer of our server came, as when a proxy reports that it is down.
const tryOnce = async (path, body) => {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), ANSWER_TIME);
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    // Without "no-store", Chrome makes a tab wait while another has asked for the same address.
    const response = await fetch(path, { ...(body && post), cache: "no-store", signal: timeout.signal });
    const data = await response.json();
    return response.ok || data.error ? { data, status: response.status } : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
};

// `retryPath` is for a request that waits for news: after a failure, any answer is news.
const ask = async (path, body, retryPath = path) => {
  let answer = (await tryOnce(path, body)) ?? (await tryOnce(retryPath, body));
  while (!answer) {
    showTrouble(NO_CONNECTION);
    await pause(RETRY_TIME);
    answer = await tryOnce(retryPath, body);
  }
  if (find("#trouble").textContent === NO_CONNECTION) showTrouble("");
  if (answer.data.error) throw new Refusal(answer.data.error, answer.status);
  return answer.data;
};

const showTrouble = (words) => {
  if (find("#trouble").textContent !== words) find("#trouble").textContent = words;
};
const complain = (error) => showTrouble(error.message);
