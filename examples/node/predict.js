// Labels texts with a folder that `lstmix export` wrote, as `lstmix predict` does:
//
//     node predict.js EXPORT "A text" "Another"
//
// It does not clean mail: give it the message alone, as plain text.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InferenceSession, Tensor } from "onnxruntime-node";
import tokenizers from "tokenizers";

const UNKNOWN_ID = 1;
const CHARACTERS_PER_TOKEN = 32;
const ENCODER_CHARACTERS = 4096;

const [folder, ...texts] = process.argv.slice(2);
const readJson = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
const config = readJson("config.json");
if (config.task === "relation") throw new Error("A relation's tokens need more than tokenizer.json.");
const isMultiLabel = config.task === "multi-label";
const pairing = config.second_opinion;
// To use the small model alone, ask for no second opinion, and take these two from `config` itself.
const { thresholds, rule } = pairing ?? config;

const openTokenizer = (name) => tokenizers.Tokenizer.fromFile(join(folder, name));
const openGraph = (name) => InferenceSession.create(join(folder, name));
const tokenizer = openTokenizer("tokenizer.json");
const smallModel = await openGraph("model.onnx");
const encoderTokenizer = pairing && openTokenizer("encoder_tokenizer.json");
const maxPieces = pairing && readJson("encoder_tokenizer.json").truncation.max_length;
// Left to itself, the tokenizer would keep only the start.
if (pairing && config.settings.text.clean) encoderTokenizer.disableTruncation();
const encoder = pairing && (await openGraph("encoder.onnx"));
const head = pairing && (await openGraph("head.onnx"));

const sum = (values) => values.reduce((total, value) => total + value, 0);
const descending = (scores) => [...scores].sort((a, b) => b - a);

// A model with text.clean keeps both ends of what is too long. Any other keeps the start.
function cut(items, limit) {
  if (items.length <= limit) return items;
  const nLast = config.settings.text.clean ? Math.floor(limit / 4) : 0;
  return [...items.slice(0, limit - nLast), ...items.slice(items.length - nLast)];
}
const cutText = (text, nCharacters) => cut([...text], nCharacters).join("");

async function firstOpinion(text) {
  const maxTokens = config.settings.text.max_tokens;
  const encoded = await tokenizer.encode(cutText(text, maxTokens * CHARACTERS_PER_TOKEN));
  const ids = cut(encoded.getIds(), maxTokens);
  if (!ids.length) ids.push(UNKNOWN_ID);
  return smallModel.run({
    ids: new Tensor("int64", ids.map(BigInt), [ids.length, 1]),
    lengths: new Tensor("int32", [ids.length], [1]),
  });
}

// The encoder takes one text at a time, and its tokenizer adds the prompt.
async function secondOpinion(text, { small_logits, damping }) {
  const encoded = await encoderTokenizer.encode(cutText(text, ENCODER_CHARACTERS));
  const ids = cut(encoded.getIds(), maxPieces);
  const { vectors } = await encoder.run({ ids: new Tensor("int64", ids.map(BigInt), [1, ids.length]) });
  return head.run({ vectors, small_logits, damping });
}

// Small where the small model's choice was nearly another.
function margin(scores) {
  if (isMultiLabel) {
    return Math.min(...scores.map((score, i) => Math.abs(score - (config.thresholds?.[i] ?? 0.5))));
  }
  const [best, next] = descending(scores);
  return best - next;
}

// How far the top logit stands above the mean one.
function familiarity(scores) {
  const logits = scores.map((score) => {
    const clipped = Math.min(Math.max(score, 1e-30), 1 - 1e-7);
    return Math.log(isMultiLabel ? clipped / (1 - clipped) : clipped);
  });
  return Math.max(...logits) - sum(logits) / logits.length;
}

function isUnfamiliar(scores, { novelty }) {
  if (!config.novelty) return false;
  if (novelty.data[0] > config.novelty.unfamiliar) return true;
  return Boolean(config.profile) && familiarity(scores) < config.profile.least_familiar;
}

// A model from `lstmix calibrate` answers only where it is certain enough. Each label may have its own threshold.
function isAnswered(scores) {
  if (!rule) return true;
  const [top, ...others] = descending(scores).map((score) => Math.max(score, 1e-30));
  const threshold = rule.label_thresholds?.[scores.indexOf(top)] ?? rule.threshold;
  return Math.log(top / sum(others)) + rule.familiarity_weight * familiarity(scores) >= threshold;
}

function answer(scores) {
  const ranked = config.labels
    .map((label, i) => ({ label, score: scores[i], threshold: thresholds?.[i] ?? 0.5 }))
    .sort((a, b) => b.score - a.score);
  const [best] = ranked;
  if (!isMultiLabel) return { label: isAnswered(scores) ? best.label : null, score: best.score };
  const chosen = ranked.filter((each) => each.score >= each.threshold);
  if (!chosen.length && config.settings.labels.at_least_one) chosen.push(best);
  return { labels: chosen.map((each) => each.label), scores: chosen.map((each) => each.score) };
}

async function prediction(text) {
  const first = await firstOpinion(text);
  const isUnsure = pairing && margin([...first.probabilities.data]) < pairing.margin;
  const { probabilities } = isUnsure ? await secondOpinion(text, first) : first;
  const scores = [...probabilities.data];
  return isUnfamiliar(scores, first) ? { ...answer(scores), unfamiliar: true } : answer(scores);
}

for (const text of texts) console.log(JSON.stringify(await prediction(text)));
