"""Deletes the words that each method ranks highest, and measures what the predicted label loses.

    python -m benchmarks.explanations MODEL TEST_FILE

Occlusion weighs a word by scoring the text without it. Cost is in tokens read by the network, as a multiple
of the text's, and in processor time.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.special import logit

from lstmix.api.explain import explain
from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset
from lstmix.model.classifier import Classifier
from lstmix.model.folder import load_model


def without(tokens: list[str], places: np.ndarray | int) -> str:
    return " ".join(np.delete(np.array(tokens, object), places))


def by_explain(model: Classifier, tokens: list[str], column: int) -> tuple[np.ndarray, int]:
    """Each token's weight, and the passes over the text that it took."""
    return np.array(explain(model, " ".join(tokens), model.labels[column]).weights), 2


def by_occlusion(model: Classifier, tokens: list[str], column: int) -> tuple[np.ndarray, int]:
    scores = model.probabilities([without(tokens, place) for place in range(len(tokens))])[:, column]
    return -scores, len(tokens)


def at_random(_: Classifier, tokens: list[str], column: int) -> tuple[np.ndarray, int]:
    return np.random.default_rng([len(tokens), column]).random(len(tokens)), 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, help="a model folder or an export")
    parser.add_argument("data", type=Path, help="labelled texts")
    parser.add_argument("--texts", type=int, default=100)
    parser.add_argument("--words", type=int, default=10, help="how many to delete from each text")
    options = parser.parse_args()
    model, raw = load_model(options.model, "cpu"), read_dataset(options.data, ReadOptions()).texts
    texts = [explain(model, text).tokens for text in raw[: options.texts]]
    before = model.probabilities([" ".join(tokens) for tokens in texts])
    columns, rows, n_tokens = before.argmax(1), np.arange(len(texts)), np.array(list(map(len, texts)))

    print(f"{len(texts)} texts of {n_tokens.mean():.0f} tokens. Mean score: {before.max(1).mean():.3f}.\n")
    print("| Words deleted by | Mean score after | Log-odds lost | Labels changed | Passes | ms a text |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, method in {"explain": by_explain, "occlusion": by_occlusion, "chance": at_random}.items():
        started = time.process_time()
        weights, passes = zip(
            *(method(model, *pair) for pair in zip(texts, columns, strict=True)), strict=True
        )
        cost = 1e3 * (time.process_time() - started) / len(texts)
        left = [without(t, np.argsort(-w)[: options.words]) for t, w in zip(texts, weights, strict=True)]
        after = model.probabilities(left)
        first, second = (logit(p[rows, columns].astype(float).clip(1e-7, 1 - 1e-7)) for p in (before, after))
        print(
            f"| {name} | {after[rows, columns].mean():.3f} | {(first - second).mean():.2f} "
            f"| {(after.argmax(1) != columns).mean():.0%} | {np.average(passes, weights=n_tokens):.0f} "
            f"| {cost:.1f} |"
        )


if __name__ == "__main__":
    main()
