// Texts and labels reach the page only through textContent, so that markup in them is never run.

const N_SCORES = 5;
const N_LABELS = 30;
const TYPING_PAUSE_MS = 200;
const RETRY_MS = 2000;
const TIMEOUT_MS = 20_000;
// The same text would get these again.
const FINAL_STATUSES = [400, 413, 422, 500];
// Weights are shown against the text's largest, but a text of weak words stays pale.
const LEAST_FULL_WEIGHT = 0.25;
const RELATION_EXAMPLE = "The <e1>smoke</e1> came from a <e2>fire</e2>.";
// Where the words of a label such as card_lost, Billing/Refund or cardLost meet.
const BETWEEN_WORDS = /(?<=[_/.:,|>])(?=\p{L})|(?<=\p{Ll})(?=\p{Lu})/u;
const DIRECTION_MARKS = { ltr: "\u200e", rtl: "\u200f" };
// What some shell would take for a quote or an escape, and what a terminal would act on or hide.
const UNSAFE_IN_COMMAND = /['"\\\u2018-\u201f\p{C}\p{Zl}\p{Zp}]/gu;

const byId = (id) => document.getElementById(id);
const input = byId("text");
const count = (number) => number.toLocaleString("en");
const percent = (share) => share.toLocaleString("en", { style: "percent", maximumFractionDigits: 3 });
let timer, underWay;
// The labels of the menu, in its order. An option's value could not tell 1 from "1".
let choices = [];

// A failure that is not the text's fault, so the same request may yet succeed.
class Unavailable extends Error {}

function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// A long label may break between its words.
function labelElement(tag, label) {
  const result = element(tag, "label");
  for (const word of String(label).split(BETWEEN_WORDS)) result.append(word, document.createElement("wbr"));
  return result;
}

// No model is certain, so rounding must not say that it is.
function probability(score) {
  const text = `${(100 * score).toFixed(1)}%`;
  return { "100.0%": ">99.9%", "0.0%": "<0.1%" }[text] ?? text;
}

async function call(path, signal, body) {
  const silent = () => {
    throw new Unavailable("The server does not answer.");
  };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const limited = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
  const response = await fetch(path, { signal: limited, ...post }).catch(silent);
  if (response.ok) return response.text().then((json) => JSON.parse(json, keepLabels)).catch(silent);
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered with status ${response.status}.`;
  throw post && FINAL_STATUSES.includes(response.status) ? new Error(message) : new Unavailable(message);
}

// A number in JavaScript would round a label such as a 64-bit id.
function keepLabels(key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}

function showOnly(part) {
  for (const id of ["welcome", "result", "waiting", "problem"]) byId(id).hidden = id !== part;
}

const scopeOf = (rule) => (rule.label_thresholds ? " for each label" : "");

function showModel({ name, task, labels, members, training, rule, export: precision }) {
  document.title = `${name} · lstmix`;
  byId("name").textContent = name;
  byId("about").textContent = [
    `A ${task} ${members > 1 ? `ensemble of ${members} models` : "model"}`,
    `${count(labels.length)} label${labels.length === 1 ? "" : "s"}`,
    `trained on ${count(training.n_labeled)} labelled texts`,
    rule && `calibrated to a precision of ${percent(rule.precision)}${scopeOf(rule)}`,
    precision && `ONNX ${precision}`,
  ].filter(Boolean).join(" · ");
  input.placeholder = task === "relation" ? `Mark two entities, as in: ${RELATION_EXAMPLE}` : "Type or paste a text.";
  byId("marking").hidden = task !== "relation";
}

// A model keeps none of its training texts, so the example is made from a label's name.
function exampleFor({ task, labels }) {
  if (task === "relation") return RELATION_EXAMPLE;
  const named = labels.find((label) => typeof label === "string" && /\p{L}{3}/u.test(label));
  return named ? `I have a question about ${named.replaceAll("_", " ")}.` : "Thank you, that was a great help.";
}

function showWelcome(model) {
  const items = model.labels.slice(0, N_LABELS).map((label) => labelElement("li", label));
  const nOthers = model.labels.length - items.length;
  if (nOthers) items.push(element("li", "quiet", `and ${count(nOthers)} more`));
  byId("labels").replaceChildren(...items);
  byId("example").textContent = exampleFor(model);
  showOnly("welcome");
}

function showScores(model, prediction) {
  const given = prediction.labels ?? (prediction.label === null ? [] : [prediction.label]);
  const shown = prediction.top.filter(({ label }, rank) => rank < N_SCORES || given.includes(label));
  const isWithheld = model.rule && "best_guess" in prediction;
  const answer = isWithheld ? "Left to a person" : given.join(", ") || "No label";
  byId("unfamiliar").hidden = !prediction.unfamiliar;
  byId("answer").replaceChildren(labelElement("span", answer));
  byId("withheld").textContent = isWithheld
    ? `The model is not sure enough of this text to keep its promise that ${percent(model.rule.precision)} ` +
      `of its answers are right${scopeOf(model.rule)}. Its best guess is ${prediction.best_guess}.`
    : "";
  byId("scores").replaceChildren(
    ...shown.map(({ label, score }) => {
      const row = element("div", given.includes(label) ? "score given" : "score");
      row.append(labelElement("span", label), element("span", "", probability(score)));
      row.style.setProperty("--score", `${100 * score}%`);
      return row;
    }),
  );
  const isAll = shown.length === model.labels.length;
  byId("more").textContent = isAll ? "" : `The likeliest ${shown.length} of ${count(model.labels.length)}.`;
}

function showChoices(prediction, explained) {
  choices = [...new Set([...prediction.top.map(({ label }) => label), explained])];
  byId("explained").replaceChildren(...choices.map((label) => element("option", "", String(label))));
  byId("explained").selectedIndex = choices.indexOf(explained);
}

// A word's box has no direction of its own in the line, so Arabic would follow a Latin word backwards.
function directionMark(word) {
  if (!/\p{L}/u.test(word.textContent)) return "";
  return DIRECTION_MARKS[word.matches(":dir(rtl)") ? "rtl" : "ltr"];
}

function showWords({ tokens, weights }) {
  const full = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), LEAST_FULL_WEIGHT);
  const words = document.createDocumentFragment();
  tokens.forEach((token, index) => {
    const weight = weights[index];
    const word = element("span", weight < 0 ? "word against" : "word for", token);
    word.style.setProperty("--share", Math.abs(weight) / full);
    word.dataset.weight = `${weight < 0 ? "" : "+"}${weight.toFixed(2)}`;
    word.dir = "auto";
    const mark = directionMark(word);
    words.append(mark, word, mark, " ");
  });
  byId("words").replaceChildren(words);
}

function showWarnings(answers) {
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
    if (!text.trim()) return showWelcome(model);
    const label = model.labels.includes(wanted) ? wanted : undefined;
    const answers = await Promise.all([
      call("predict", signal, { texts: [text], top_k: model.limits.top_k }),
      call("explain", signal, { text, label }),
    ]);
    signal.throwIfAborted();
    if (answers.some((answer) => answer.model_version !== model.version)) {
      throw new Unavailable("The server has changed its model.");
    }
    const [predicted, explanation] = answers;
    const [prediction] = predicted.predictions;
    showOnly("result");
    // The scores say that a text is unfamiliar, and the explanation's warning would repeat it.
    showWarnings(prediction.unfamiliar ? [predicted] : answers);
    showScores(model, prediction);
    showChoices(prediction, explanation.label);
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
byId("example").addEventListener("click", () => {
  input.value = byId("example").textContent;
  input.focus();
  textChanged();
});
byId("explained").addEventListener("change", ({ target }) => update(choices[target.selectedIndex]));
byId("copy").addEventListener("click", copyCommand);
for (const button of byId("marking").querySelectorAll("button")) {
  button.addEventListener("click", () => mark(button.value));
}
showOnly("waiting");
// After Back, the browser puts the text back later than this script runs, and sends no "input".
addEventListener("pageshow", () => update());
