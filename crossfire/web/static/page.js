// What every page uses: making elements, and talking to the server.

/** `h("p.note", {id: "a"}, "words")`. Strings become text, never markup. */
export function h(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...content);
}

/** Content that is false, null or "" is left out, so `condition && element` shows an element only if it applies. */
export function fill(element, ...content) {
  element.replaceChildren(...content.flat().filter((each) => each || each === 0));
  return element;
}

export const button = (label, onclick, kind = "") => h(`button.${kind}`, { type: "button", onclick }, label);
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const badge = (state) =>
  h(`span.badge.${{ finished: "good", failed: "bad", unreadable: "bad", running: "live" }[state] ?? "warning"}`, state);

export function onEnter(input, action) {
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") action();
  });
}

/** Moves the token from the address to the storage, which all tabs of this port share and no other port can read. */
export function takeToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}

export async function request(path, body) {
  const notice = document.querySelector("#offline");
  const post = { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const reply = await fetch(`/api/${path}`, body === undefined ? { headers } : { headers, ...post }).catch(() => null);
  notice.hidden = Boolean(reply) && reply.status !== 401;
  if (!notice.hidden) {
    notice.textContent = reply
      ? "Open the address that `crossfire ui` printed, with its token."
      : "Crossfire's server has ended. Run `crossfire ui` again, and open the address that it prints. Nothing is lost.";
    throw Object.assign(new Error("The server cannot be reached."), { isOffline: true });
  }
  if (reply.ok) return reply;
  const { error, field } = await reply.json().catch(() => ({ error: `The server answered ${reply.status}.` }));
  throw Object.assign(new Error(error), { field });
}

export const api = async (path, body) => (await request(path, body)).json();

/** What is typed outlives a reload. */
export function remembered(key, fallback) {
  const value = JSON.parse(localStorage.getItem(key) ?? "null") ?? fallback;
  return [value, () => localStorage.setItem(key, JSON.stringify(value))];
}

/** Waits while a run is prepared, and gives its id. The ticket makes a second press, or a reload, start nothing. */
export async function begin(ticket, form, say) {
  if (form) await api(`starts/${ticket}`, form);
  for (;;) {
    const { run, words } = await api(`starts/${ticket}`);
    if (run) return run;
    say(words || "Preparing…");
    await pause(200);
  }
}

/** Asks for the estimate of the latest form, one request at a time. */
export function estimator(formOf, show) {
  let timer, isBusy, latest = 0;
  async function ask() {
    if (isBusy) return;
    isBusy = true;
    const asked = latest;
    const form = formOf();
    const answer = form ? await api("estimate", form).catch((error) => ({ error })) : null;
    isBusy = false;
    if (asked === latest) show(answer);
    else ask();
  }
  return (delay = 0) => {
    latest += 1;
    clearTimeout(timer);
    timer = setTimeout(ask, delay);
  };
}
