// Texts and labels reach the page only through textContent, so that markup in them is never run.

const N_SCORES = 5;
const TYPING_PAUSE_MS = 200;
const RETRY_MS = 2000;
// The same text would get these again.
const FINAL_STATUSES = [400, 413, 422, 500];
// Weights are shown against the text's largest, but a text of weak words stays pale.
const LEAST_FULL_WEIGHT = 0.25;
const EXAMPLE = "The <e1>smoke</e1> came from a <e2>fire</e2>.";
// What some shell would take for a quote or an escape, and what a terminal would act on or hide.
const UNSAFE_IN_COMMAND = /['"\\\u2018-\u201f\p{C}\p{Zl}\p{Zp}]/gu;

const byId = (id) => document.getElementById(id);
const input = byId("text");
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
let timer, underWay;

// A failure that is not the text's fault, so the same request may yet succeed.
class Unavailable extends Error {}

function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

async function call(path, signal, body) {
  const silent = () => {
    throw new Unavailable("The server does not answer.");
  };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { signal, ...post }).catch(silent);
  if (response.ok) return response.text().then((json) => JSON.parse(json, keepLabels)).catch(silent);
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered with status ${response.status}.`;
  throw post && FINAL_STATUSES.includes(response.status) ? new Error(message) : new Unavailable(message);
}

// A number in JavaScript would round a label such as a 64-bit id.
function keepLabels(key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}

// The page shows one of "result", "waiting" and "problem", or none of them.
function showOnly(part) {
  for (const id of ["result", "waiting", "problem"]) byId(id).hidden = id !== part;
}

function showModel({ name, task, labels, members, training, rule, export: precision }) {
  document.title = `${name} · lstmix`;
  byId("name").textContent = name;
  byId("about").textContent = [
    `A ${task} ${members > 1 ? `ensemble of ${members} models` : "model"}`,
    `${count(labels.length)} label${labels.length === 1 ? "" : "s"}`,
    `trained on ${count(training.n_labeled)} labelled texts`,
    rule && `calibrated to a precision of ${percent(rule.precision)}`,
    precision && `ONNX ${precision}`,
  ].filter(Boolean).join(" · ");
  input.placeholder = task === "relation" ? `Mark two entities, as in: ${EXAMPLE}` : "Type or paste a text.";
  byId("marking").hidden = task !== "relation";
}

function showScores(model, prediction, explained) {
  const given = prediction.labels ?? (prediction.label === null ? [] : [prediction.label]);
  const shown = prediction.top.filter(({ label }, rank) => rank < N_SCORES || given.includes(label));
  const hadFocus = byId("scores").contains(document.activeElement);
  const isWithheld = model.rule && "best_guess" in prediction;
  byId("answer").textContent = isWithheld ? "Left to a person" : given.join(", ") || "No label";
  byId("withheld").textContent = isWithheld
    ? `The model is not sure enough of this text to keep its promise that ${percent(model.rule.precision)} ` +
      `of its answers are right. Its best guess is ${prediction.best_guess}.`
    : "";
  byId("scores").replaceChildren(
    ...shown.map(({ label, score }) => {
      const row = element("button", given.includes(label) ? "score given" : "score");
      row.append(element("span", "label", String(label)), element("span", "", percent(score)));
      row.style.setProperty("--score", `${100 * score}%`);
      row.setAttribute("aria-pressed", label === explained);
      row.addEventListener("click", () => update(label));
      return row;
    }),
  );
  if (hadFocus) byId("scores").querySelector("[aria-pressed=true]")?.focus();
  const part = shown.length < model.labels.length ? `The likeliest ${shown.length} of ${count(model.labels.length)}. ` : "";
  byId("more").textContent = `${part}Choose a label to see its words.`;
}

function showWords({ label, tokens, weights }) {
  const full = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), LEAST_FULL_WEIGHT);
  const words = document.createDocumentFragment();
  tokens.forEach((token, index) => {
    const weight = weights[index];
    const word = element("span", weight < 0 ? "word against" : "word for", token);
    word.style.setProperty("--share", Math.abs(weight) / full);
    word.dataset.weight = `${weight < 0 ? "" : "+"}${weight.toFixed(2)}`;
    words.append(word, " ");
  });
  byId("words").replaceChildren(words);
  byId("explained").textContent = String(label);
}

function showWarnings(...answers) {
  const warnings = new Set(answers.flatMap((answer) => answer.warnings ?? []));
  byId("warnings").replaceChildren(...[...warnings].map((warning) => element("p", "warning", warning)));
}

// JSON can spell any character as \uXXXX, so nothing in the text can end the shell's quotes.
function showCommand(text) {
  const spelled = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const safe = text.replace(UNSAFE_IN_COMMAND, (character) => character.split("").map(spelled).join(""));
  const { origin, pathname } = new URL("predict", location.href);
  const url = origin + pathname.replaceAll("'", "%27");
  byId("command").textContent = `curl '${url}' -d '{"texts": ["${safe}"]}'`;
  byId("copy").textContent = "Copy";
}

async function copyCommand() {
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // A page that is neither on this machine nor behind TLS has no clipboard.
    getSelection().selectAllChildren(byId("command"));
    byId("copy").textContent = "Selected";
  }
}

function cancel() {
  clearTimeout(timer);
  underWay?.abort();
}

async function update(wanted) {
  cancel();
  const { signal } = (underWay = new AbortController());
  const text = input.value;
  try {
    // Asked each time, as the server may have been started again with another model.
    const model = await call("model", signal);
    signal.throwIfAborted();
    showModel(model);
    if (!text.trim()) return showOnly(null);
    const label = model.labels.includes(wanted) ? wanted : undefined;
    const answers = await Promise.all([
      call("predict", signal, { texts: [text], top_k: model.limits.top_k }),
      call("explain", signal, { text, label }),
    ]);
    signal.throwIfAborted();
    if (answers.some((answer) => answer.model_version !== model.version)) {
      throw new Unavailable("The server has changed its model.");
    }
    const [{ predictions }, explanation] = answers;
    showOnly("result");
    showWarnings(...answers);
    showScores(model, predictions[0], explanation.label);
    showWords(explanation);
    showCommand(text);
  } catch (error) {
    if (signal.aborted) return;
    const willRetry = error instanceof Unavailable;
    const message = error.message.replace(/^texts, text 1: /, "");
    byId("problem").textContent = willRetry ? `${message} This page will keep trying.` : message;
    showOnly("problem");
    if (willRetry) timer = setTimeout(() => update(wanted), RETRY_MS);
  }
}

// The last text's result goes at once, however long the next one takes.
function textChanged() {
  cancel();
  showOnly("waiting");
  timer = setTimeout(() => update(), TYPING_PAUSE_MS);
}

// Moves the entity's markers to the selection.
function mark(entity) {
  const { value, selectionStart: start, selectionEnd: end } = input;
  const unmarked = (part) => part.replace(new RegExp(`</?${entity}\\b[^<>]*>`, "g"), "");
  const [before, inside, after] = [value.slice(0, start), value.slice(start, end), value.slice(end)].map(unmarked);
  input.focus();
  if (!inside.trim()) return;
  input.value = before + inside.replace(inside.trim(), (words) => `<${entity}>${words}</${entity}>`) + after;
  textChanged();
}

input.addEventListener("input", textChanged);
byId("copy").addEventListener("click", copyCommand);
for (const button of byId("marking").querySelectorAll("button")) {
  button.addEventListener("click", () => mark(button.value));
}
showOnly("waiting");
update();
