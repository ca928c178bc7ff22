// One run: followed while it is live, and used when it has ended.
import { filePicker, labelled, showError } from "./fields.js";
import { api, badge, begin, button, estimator, fill, h, pause, remembered, request } from "./page.js";

const FORMS = { md: "Markdown", docx: "DOCX", html: "HTML", patch: "Patch" };

export async function runPage(main, id) {
  const [head, asks, outcome, work] = [h("div"), h("div"), h("div"), h("div.work")];
  const told = h("p.told", { role: "status" });
  const tell = (promise) => promise.then(({ words }) => fill(told, words), (error) => fill(told, error.message)).then(refresh);
  const send = (line) => tell(api(`runs/${id}/send`, { line }).then(() => ({ words: "" }))); // the page shows what came of it
  const controls = steering(id, send);
  const shown = new Map(); // by version
  let resultVersion, lastAsks, lastHead, turn = Promise.resolve();

  async function draw() {
    const run = await api(`runs/${id}`, { known: [...shown.keys(), resultVersion] });
    const isAtEnd = run.live && scrollY > 0 && innerHeight + scrollY > document.body.scrollHeight - 40;
    document.title = `${run.title} · Crossfire`;
    if (lastHead !== (lastHead = `${run.state}${run.facts}`)) fill(head, heading(run));
    controls.update(run);
    if (lastAsks !== (lastAsks = JSON.stringify([run.approvals, run.question]))) fill(asks, questions(run, id, send));
    drawEntries(run.entries);
    if (resultVersion !== (resultVersion = run.result.version)) fill(outcome, !run.live && result(run, id, tell));
    if (isAtEnd) scrollTo(0, document.body.scrollHeight);
    return run;
  }

  function refresh() {
    return (turn = turn.catch(() => {}).then(draw));
  }

  /** Only what has changed is replaced, so a selection, the focus and an open draft stay as they are. */
  function drawEntries(entries) {
    const wanted = new Set(entries.map((each) => each.version));
    for (const [version, element] of shown) if (!wanted.has(version)) (element.remove(), shown.delete(version));
    entries.forEach((each, at) => {
      if (!shown.has(each.version)) shown.set(each.version, entry(each, id));
      if (work.children[at] !== shown.get(each.version)) work.insertBefore(shown.get(each.version), work.children[at] ?? null);
    });
    for (const stream of work.querySelectorAll(".stream")) stream.scrollTop = stream.scrollHeight;
  }

  let run = await refresh();
  fill(main, head, controls.element, asks, told, outcome, h("h2", "The work"), work,
    h("p.note", h("a", { href: `/runs/${id}/report`, target: "_blank" }, "The full report"), ` · ${run.folder}`));
  for (;;) {
    await pause(document.hidden ? 3000 : run.live ? 300 : 1500);
    run = await refresh().catch((error) => (error.isOffline ? run : Promise.reject(error)));
  }
}

function heading(run) {
  const isLong = run.task.length > 110;
  return [
    h("p.kind", run.kind),
    h("h1", { dir: "auto" }, isLong ? `${run.title.slice(0, 109)}…` : run.title),
    h("p.note", badge(run.state), ` ${run.facts}`),
    isLong && h("details", h("summary", "The whole task"), h("div", h("p.as-written", run.task))),
    run.simulated && h("p.callout.warning", h("strong", "Simulated. "), "No model was called, and no text here is real."),
  ];
}

function steering(id, send) {
  const [draft, save] = remembered(`guidance-${id}`, { text: "" });
  const target = h("select", { "aria-label": "For whom" });
  const words = h("input", { "aria-label": "Guidance", placeholder: "Guidance", value: draft.text });
  const keep = () => ((draft.text = words.value), save());
  const guide = () => words.value.trim() && api(`runs/${id}/send`, { line: `inject ${target.value} ${words.value}` })
    .then(() => ((words.value = ""), keep()), (error) => (words.setCustomValidity(error.message), words.reportValidity()));
  words.addEventListener("input", () => (words.setCustomValidity(""), keep()));
  words.addEventListener("keydown", (event) => event.key === "Enter" && guide());
  const hold = button("Pause", () => send(hold.textContent === "Pause" ? "pause" : "resume"));
  const element = h("div.controls",
    h("p.actions", hold, button("One more round", () => send("extend 1")), button("Stop", () => send("stop"))),
    h("p.actions", target, words, button("Send", guide)));
  function update(run) {
    element.hidden = !run.live;
    hold.textContent = run.state === "paused" ? "Go on" : "Pause";
    if (!target.length) fill(target, run.targets.map(([value, name]) => h("option", { value, selected: value === "synthesizer" }, name)));
  }
  return { element, update };
}

function questions(run, id, send) {
  const words = h("input", { "aria-label": "Your answer" });
  const answer = () => api(`runs/${id}/answer`, { text: words.value });
  words.addEventListener("keydown", (event) => event.key === "Enter" && answer());
  return [
    ...run.approvals.map(({ number, text }) => h("div.callout.warning", { role: "alert" }, h("p.as-written", text), h("p.actions",
      button("Allow once", () => send(`approve ${number}`)), button("Allow for this run", () => send(`approve ${number} 2`)), button("Deny", () => send(`deny ${number}`))))),
    run.question && h("div.callout.warning", { role: "alert" }, h("p.as-written", run.question), h("p.actions", words, button("Answer", answer))),
  ];
}

const lines = (listed) => listed.map(([tone, text]) => h(`p.line.${tone}.${/\S {2}/.test(text) ? "columns" : ""}`, text));

function entry(each, id) {
  if (each.round) return h("h3", `Round ${each.round}`);
  if (each.lines) return h("div", lines(each.lines));
  const title = [h("strong", each.heading), h(`span.aside.${each.failed ? "bad" : ""}`, each.aside)];
  const tools = each.tools && h("p.line", each.tools);
  if (each.running) return h("article.card.running", h("header", title), tools, each.text && h("p.stream", { dir: "auto" }, each.text));
  const body = h("div");
  // The server has escaped the model's words, and the page's policy would stop whatever it had missed.
  const load = async () => (body.innerHTML ||= (await api(`runs/${id}/entries/${each.key}`)).html);
  return h("details.turn", { ontoggle: load }, h("summary", title, h("span.excerpt", { dir: "auto" }, each.text)), body, tools);
}

function result({ result: ended }, id, tell) {
  const sections = h("div.result");
  sections.innerHTML = ended.html;
  const troubles = ended.lines.filter(([tone]) => tone === "bad");
  const copy = () => tell(navigator.clipboard.writeText(ended.text).then(() => ({ words: "Copied." })));
  const apply = () => confirm("Write these changes into the project folder?") && tell(api(`runs/${id}/apply`, {}));
  return [
    troubles.length > 0 && h("div.callout.bad", troubles.map(([, text]) => h("p", text))),
    ended.can_resume && resuming(ended, id),
    ended.text !== null && h("p.actions.use", button("Copy", copy), ended.downloads.map((form) => button(`↓ ${FORMS[form]}`, () => tell(download(id, form)))),
      ended.can_apply && button("Apply to the project", apply, "primary")),
    sections,
    h("h2", "How it went"), h("div.account", lines(ended.lines)),
    ended.text !== null && revising(ended, id),
  ];
}

async function download(id, form) {
  const reply = await request(`runs/${id}/result.${form}`);
  h("a", { href: URL.createObjectURL(await reply.blob()), download: `result.${form}` }).click();
  return { words: decodeURIComponent(reply.headers.get("X-Warning")) };
}

/** A button that starts something once, however often it is pressed, and then shows it. */
function starter(label, box, formOf, then = () => {}) {
  const note = h("p.note", { "aria-live": "polite" });
  const trouble = h("p.error", { role: "alert" });
  const go = button(label, async () => {
    go.disabled = true;
    try {
      const run = await begin(crypto.randomUUID(), formOf(), (words) => fill(note, words));
      then();
      location.assign(`/runs/${run}`);
    } catch (error) {
      go.disabled = false;
      showError(box, error, trouble);
    }
  }, "primary");
  return { go, note, trouble };
}

function resuming(ended, id) {
  const cap = h("input", { value: ended.cap?.toFixed(2), inputmode: "decimal" });
  const box = h("div.panel");
  const { go, note, trouble } = starter("Resume", box, () => ({ job: "resume", run: id, values: { max_cost: cap.value } }));
  return fill(box, labelled("max_cost", "Spend at most (USD)", cap, "For the whole run. Nothing that is paid for is bought again."), trouble, h("p.actions", go), note);
}

function revising(ended, id) {
  const [draft, save] = remembered(`revision-${id}`, { text: "", files: [], isQuestion: false });
  const box = h("div.panel");
  const formOf = () => draft.text.trim() && { job: "revise", run: id, values: { feedback: draft.text, follow_up: draft.isQuestion }, files: draft.files };
  const { go, note, trouble } = starter("Start", box, formOf, () => localStorage.removeItem(`revision-${id}`));
  const askEstimate = estimator(formOf, (answer) => {
    showError(box, answer?.error, trouble);
    go.disabled = !answer?.words;
    fill(note, answer?.words);
  });
  const changed = () => (save(), (go.disabled = true), askEstimate(600));
  const words = h("textarea", { rows: 3, dir: "auto", placeholder: ended.is_review ? "Mend 1 and 3." : "", oninput: () => ((draft.text = words.value), changed()) }, draft.text);
  const kinds = [[false, ended.is_review ? "Mend findings" : "Revise it"], [true, "Ask a follow-up"]].map(([value, label]) =>
    h("label", h("input", { type: "radio", name: "next", checked: draft.isQuestion === value, onchange: () => ((draft.isQuestion = value), changed()) }), h("span", label)));
  go.disabled = true;
  askEstimate();
  return h("section", h("h2", "What next?"), fill(box, h("fieldset.pills", h("legend.unseen", "What next?"), kinds),
    labelled("feedback", "In your words", words, "A new run, with the same models, sources and cap."), filePicker(draft.files, changed), note, trouble, h("p.actions", go)));
}
