"""Has an earlier model call up texts like those it learned from, which it does not keep.

By Bayes' rule, a word is likely under a label if it is common and the model gives it that label. Such words
go into real texts, in place of all but their commonest words. In bare strings of them, a new model would tell
the old labels from the new by their grammar.
"""

from collections.abc import Sequence

import numpy as np

from lstmix.data import Answer
from lstmix.model.classifier import Model
from lstmix.text.pieces import bare

_MAX_WORDS = 10_000
_MAX_LENGTH = 40
_N_COMMON_WORDS = 50
_TRIES = 5


def recalled_rows(
    model: Model, n_per_label: int, real: Sequence[str], seed: int
) -> tuple[list[str], list[Answer]]:
    random = np.random.default_rng(seed)
    tokens = model.tokenizer.vocabulary[model.tokenizer.n_special :]
    words = np.array([token for token in tokens if token == bare(token)][:_MAX_WORDS], object)
    # The vocabulary is in order of frequency, which then follows Zipf's law.
    frequencies = 1 / np.arange(2, len(words) + 2)
    affinities = model.probabilities(words.tolist()).astype(float).clip(1e-9) ** 2
    common = set(words[: min(_N_COMMON_WORDS, len(words) // 4)])
    frames = [model.tokenizer.words(text).words[:_MAX_LENGTH] for text in real]

    def candidate(shares: np.ndarray) -> str:
        frame = frames[random.integers(len(frames))]
        drawn = random.choice(words, len(frame), p=shares)
        return " ".join(old if old in common else new for old, new in zip(frame, drawn, strict=True))

    texts: list[str] = []
    answers: list[Answer] = []
    for column, label in enumerate(model.labels):
        weights = frequencies * affinities[:, column]
        shares = weights / weights.sum()
        candidates = list(dict.fromkeys(candidate(shares) for _ in range(_TRIES * n_per_label)))
        chosen = model.chosen(model.probabilities(candidates))
        for row in np.argsort(~chosen[:, column], kind="stable")[:n_per_label]:
            texts.append(candidates[row])
            also = [model.labels[other] for other in np.flatnonzero(chosen[row]) if other != column]
            answers.append(label if model.task.is_exclusive else (label, *also))
    return texts, answers
