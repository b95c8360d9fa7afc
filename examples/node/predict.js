// Labels texts with a folder that `lstmix export` wrote, as `lstmix predict` does:
//
//     node predict.js EXPORT "A text" "Another"

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InferenceSession, Tensor } from "onnxruntime-node";
import tokenizers from "tokenizers";

const UNKNOWN_ID = 1;
const CHARACTERS_PER_TOKEN = 32;

const [folder, ...texts] = process.argv.slice(2);
const config = JSON.parse(readFileSync(join(folder, "config.json"), "utf8"));
if (config.task === "relation") throw new Error("A relation's tokens need more than tokenizer.json.");
const tokenizer = tokenizers.Tokenizer.fromFile(join(folder, "tokenizer.json"));
const session = await InferenceSession.create(join(folder, "model.onnx"));

async function probabilitiesOf(text) {
  const maxTokens = config.settings.text.max_tokens;
  const head = [...text].slice(0, maxTokens * CHARACTERS_PER_TOKEN).join("");
  const ids = (await tokenizer.encode(head)).getIds().slice(0, maxTokens);
  if (!ids.length) ids.push(UNKNOWN_ID);
  const inputs = {
    ids: new Tensor("int64", ids.map(BigInt), [ids.length, 1]),
    lengths: new Tensor("int32", [ids.length], [1]),
  };
  return [...(await session.run(inputs, ["probabilities"])).probabilities.data];
}

// A model from `lstmix calibrate` answers only where it is certain enough.
function isAnswered(scores, rule) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const [top, ...others] = scores.map((score) => Math.max(score, 1e-30));
  const familiarity = Math.log(top) - sum([top, ...others].map(Math.log)) / scores.length;
  return Math.log(top / sum(others)) + rule.familiarity_weight * familiarity >= rule.threshold;
}

function prediction(probabilities) {
  const ranked = config.labels
    .map((label, i) => ({ label, score: probabilities[i], threshold: config.thresholds?.[i] ?? 0.5 }))
    .sort((a, b) => b.score - a.score);
  const [best] = ranked;
  if (config.task === "single-label") {
    const isSure = !config.rule || isAnswered(ranked.map((each) => each.score), config.rule);
    return { label: isSure ? best.label : null, score: best.score };
  }
  const chosen = ranked.filter((each) => each.score >= each.threshold);
  if (!chosen.length && config.settings.labels.at_least_one) chosen.push(best);
  return { labels: chosen.map((each) => each.label), scores: chosen.map((each) => each.score) };
}

for (const text of texts) console.log(JSON.stringify(prediction(await probabilitiesOf(text))));
