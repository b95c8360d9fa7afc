// Texts and labels reach the page only through textContent, so that markup in them is never run.

const N_SCORES = 5;
const TYPING_PAUSE_MS = 200;
// Weights are shown against the text's largest, but a text of weak words stays pale.
const LEAST_FULL_WEIGHT = 0.25;
const EXAMPLE = "The <e1>smoke</e1> came from a <e2>fire</e2>.";

const byId = (id) => document.getElementById(id);
const input = byId("text");
const count = (number) => number.toLocaleString("en");
let model, timer, underWay;

function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

async function call(path, body, signal) {
  const options = body && { method: "POST", body: JSON.stringify(body), signal };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return JSON.parse(await response.text(), keepLabels);
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered with status ${response.status}.`);
}

// A number in JavaScript would round a label such as a 64-bit id.
function keepLabels(key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}

function showProblem(message) {
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
  byId("result").hidden = true;
}

function showScores(prediction, explained) {
  const given = prediction.labels ?? [prediction.label];
  const shown = prediction.top.filter(({ label }, rank) => rank < N_SCORES || given.includes(label));
  const hadFocus = byId("scores").contains(document.activeElement);
  byId("answer").textContent = given.join(", ") || "No label";
  byId("scores").replaceChildren(
    ...shown.map(({ label, score }) => {
      const row = element("button", given.includes(label) ? "score given" : "score");
      row.append(element("span", "label", String(label)), element("span", "", `${(100 * score).toFixed(1)}%`));
      row.style.setProperty("--score", `${100 * score}%`);
      row.setAttribute("aria-pressed", label === explained);
      row.addEventListener("click", () => update(label));
      return row;
    }),
  );
  if (hadFocus) byId("scores").querySelector("[aria-pressed=true]")?.focus();
  const part = shown.length < model.labels.length ? `The likeliest ${shown.length} of ${count(model.labels.length)}. ` : "";
  byId("more").textContent = `${part}Click a label to see its words.`;
}

function showWords({ label, tokens, weights }) {
  const full = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), LEAST_FULL_WEIGHT);
  const words = document.createDocumentFragment();
  tokens.forEach((token, index) => {
    const weight = weights[index];
    const word = element("span", weight < 0 ? "word against" : "word for", token);
    word.style.setProperty("--share", Math.abs(weight) / full);
    word.title = `${weight < 0 ? "" : "+"}${weight.toFixed(2)}`;
    words.append(word, " ");
  });
  byId("words").replaceChildren(words);
  byId("explained").textContent = String(label);
  byId("cut").textContent = tokens.length < model.max_tokens ? "" : `The model reads ${count(model.max_tokens)} tokens at most.`;
}

async function update(label) {
  underWay?.abort();
  const { signal } = (underWay = new AbortController());
  const text = input.value;
  if (!text.trim()) return showProblem("");
  try {
    const [{ predictions }, explanation] = await Promise.all([
      call("predict", { texts: [text], top_k: model.limits.top_k }, signal),
      call("explain", { text, label }, signal),
    ]);
    if (signal.aborted) return;
    showProblem("");
    byId("result").hidden = false;
    showScores(predictions[0], explanation.label);
    showWords(explanation);
  } catch (error) {
    if (!signal.aborted) showProblem(error.message.replace(/^texts, text 1: /, ""));
  }
}

// Moves the entity's markers to the selection.
function mark(entity) {
  const { value, selectionStart: start, selectionEnd: end } = input;
  const unmarked = (part) => part.replace(new RegExp(`</?${entity}\\b[^<>]*>`, "g"), "");
  const [before, inside, after] = [value.slice(0, start), value.slice(start, end), value.slice(end)].map(unmarked);
  input.focus();
  if (!inside.trim()) return;
  input.value = before + inside.replace(inside.trim(), (words) => `<${entity}>${words}</${entity}>`) + after;
  update();
}

function describe() {
  const { name, task, labels, members, training } = model;
  document.title = `${name} · lstmix`;
  byId("name").textContent = name;
  byId("about").textContent = [
    `A ${task} ${members > 1 ? `ensemble of ${members} models` : "model"}`,
    `${count(labels.length)} label${labels.length === 1 ? "" : "s"}`,
    `trained on ${count(training.n_labeled)} labelled texts`,
    model.export && `ONNX ${model.export}`,
  ].filter(Boolean).join(" · ");
  if (task === "relation") {
    input.placeholder = `Mark two entities, as in: ${EXAMPLE}`;
    byId("marking").hidden = false;
  }
}

try {
  model = await call("model");
  describe();
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => update(), TYPING_PAUSE_MS);
  });
  for (const button of byId("marking").querySelectorAll("button")) {
    button.addEventListener("click", () => mark(button.value));
  }
  update();
} catch (error) {
  showProblem(error.message);
}
